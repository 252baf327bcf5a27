// Answers wait here, in the browser's storage, until the server has them on disk. Any page of the
// app sends what an earlier one left. Each carries a request id, so sending it twice is harmless.

import { post } from "./http.js";
import { notify } from "./notice.js";

const PREFIX = "likewise-answer:";
const NEVER_ACCEPTED = [400, 404];

// Where storage is refused or full, answers last as long as the page.
const unstored = new Map();
let clock = 0;
let sending = null;
let retry;

export const outbox = Object.assign(new EventTarget(), { failure: null });
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function stored() {
  try {
    return Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
  } catch {
    return [];
  }
}

/** Oldest first. A key each keeps two tabs from overwriting each other's answers. */
export function pending() {
  return [...stored(), ...unstored].sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, text]) => ({ key, ...JSON.parse(text) }));
}

export function enqueue(address, fields) {
  clock = Math.max(clock + 1, Date.now());
  const [key, text] = [`${PREFIX}${clock}:${newId()}`, JSON.stringify({ address, fields })];
  try {
    localStorage.setItem(key, text);
  } catch {
    unstored.set(key, text);
  }
  flush();
}

/** Resolves when all is sent, or when the rest must wait. */
export function flush() {
  sending ??= sendAll().finally(() => (sending = null));
  return sending;
}

async function sendAll() {
  clearTimeout(retry);
  // A refused answer may be that of someone else who signs in here, so it stays but holds up no other.
  const refused = new Set();
  let refusal = null;
  for (let entry; (entry = pending().find(({ fields }) => !refused.has(fields.question))); ) {
    try {
      await post(entry.address, entry.fields, { timeout: 15000 });
    } catch (error) {
      if (error.status === 403) {
        refused.add(entry.fields.question);
        report((refusal = error));
        continue;
      }
      if (!NEVER_ACCEPTED.includes(error.status)) {
        retry = setTimeout(flush, 2000);
        return report(error);
      }
      notify(`An answer could not be saved: ${error.message}`, { bad: true });
    }
    if (!unstored.delete(entry.key)) localStorage.removeItem(entry.key);
    report(refusal);
  }
}

function report(failure) {
  outbox.failure = failure;
  outbox.dispatchEvent(new Event("change"));
}

addEventListener("online", flush);
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
