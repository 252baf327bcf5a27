// Answers wait here, in the browser's storage, until the server has them on disk. Any page of the
// same sign-in sends what an earlier one left. Each carries a request id, so sending it twice is harmless.

import { post } from "./http.js";
import { notify } from "./notice.js";
import { newId } from "./storage.js";

const PREFIX = "likewise-answer:";
const NEVER_ACCEPTED = [400, 404];

// Where storage is refused or full, answers last as long as the page.
const unstored = new Map();
const failures = new Map();
let clock = 0;
let sending = null;
let retry;

/** Says "change" when an answer has left or failed, and "elsewhere" when another tab did something. */
export const outbox = new EventTarget();
export const failureAt = (address) => failures.get(address);

/** Undefined on a page that nobody is signed in to. */
export const signIn = document.querySelector("meta[name=sign-in]")?.content;

function stored() {
  try {
    return Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
  } catch {
    return [];
  }
}

/** This sign-in's, oldest first. A key each keeps two tabs from overwriting each other's answers. */
export function pending() {
  if (signIn === undefined) return [];
  const all = [...stored(), ...unstored].sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, text]) => ({ key, ...JSON.parse(text) }));
  // The first release's pages noted no sign-in.
  return all.filter(({ fields }) => (fields.sign_in ?? signIn) === signIn);
}

export function enqueue(address, fields) {
  clock = Math.max(clock + 1, Date.now());
  const [key, text] = [`${PREFIX}${clock}:${newId()}`, JSON.stringify({ address, fields: { ...fields, sign_in: signIn } })];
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
  // Order matters at one address only, so a service that is down holds up no other's answers.
  const held = new Set();
  for (let entry; (entry = pending().find(({ address }) => !held.has(address))); ) {
    try {
      await post(entry.address, entry.fields, { timeout: 15000 });
    } catch (error) {
      if (!NEVER_ACCEPTED.includes(error.status) && !(error.status === 403 && !("sign_in" in entry.fields))) {
        held.add(entry.address);
        failures.set(entry.address, error);
        outbox.dispatchEvent(new Event("change"));
        continue;
      }
      notify(`An answer could not be saved. ${error.message}`, { bad: true });
      outbox.dispatchEvent(new Event("elsewhere"));
    }
    if (!unstored.delete(entry.key)) localStorage.removeItem(entry.key);
    failures.delete(entry.address);
    outbox.dispatchEvent(new Event("change"));
  }
  if (held.size) retry = setTimeout(flush, 2000);
}

addEventListener("online", flush);
addEventListener("storage", ({ key }) => {
  if (!key?.startsWith(PREFIX)) return;
  for (const address of failures.keys()) {
    if (!pending().some((entry) => entry.address === address)) failures.delete(address);
  }
  for (const type of ["elsewhere", "change"]) outbox.dispatchEvent(new Event(type));
});
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());
