// Calls to the server.

export class Failure extends Error {
  /** A status of 0 means that no reply came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const unreachable = () => new Failure(0, "Likewise cannot be reached. Check your connection and try again.");

/** Posts fields and returns the reply's text. Only XMLHttpRequest reports an upload's progress. */
export function post(address, fields, { onProgress, timeout = 0 } = {}) {
  const body = fields instanceof FormData ? fields : new URLSearchParams(fields);
  body.set("csrf", document.querySelector("meta[name=csrf]")?.content ?? "");
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", address);
    request.setRequestHeader("Accept", "application/json");
    request.timeout = timeout;
    if (onProgress) request.upload.onprogress = onProgress;
    request.onerror = request.ontimeout = request.onabort = () => reject(unreachable());
    request.onload = () => {
      if (request.status === 200) resolve(request.responseText);
      else reject(new Failure(request.status, reason(request)));
    };
    request.send(body);
  });
}

function reason(request) {
  const type = request.getResponseHeader("Content-Type") ?? "";
  if (type.startsWith("application/json")) return JSON.parse(request.responseText).error;
  return type.startsWith("text/plain") ? request.responseText : `The server answered ${request.status}.`;
}

/** The server's HTML, which its templates have escaped. */
export const parse = (html) => new DOMParser().parseFromString(html, "text/html").body;

export async function load(address) {
  const reply = await fetch(address).catch(() => Promise.reject(unreachable()));
  const body = parse(await reply.text());
  if (!reply.ok) throw new Failure(reply.status, body.querySelector("main p")?.textContent ?? reply.statusText);
  return body;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
