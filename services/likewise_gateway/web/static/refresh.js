// Keeps an open page true. Parts marked data-follows are replaced, and any other change is offered.

import { load } from "./http.js";
import { localise } from "./times.js";

const main = document.querySelector("main[data-watched]");
const partsOf = (root) => new Map([...root.querySelectorAll("[data-follows]")].map((part) => [part.dataset.follows, part]));

/** What a page says outside the parts that look after themselves. */
function restOf(root) {
  const copy = root.cloneNode(true);
  for (const part of copy.querySelectorAll("[data-follows], [data-waits], [data-unread], .tabs, dialog, time")) part.remove();
  return copy.textContent;
}

// As the server sent them, before any script has changed the page.
const sent = new Map(main ? [...partsOf(main)].map(([name, part]) => [name, part.innerHTML]) : []);
const rest = main && restOf(main);
let outdated = false;

export const isOutdated = () => outdated;

export function reloader(textContent) {
  const link = Object.assign(document.createElement("a"), { textContent, href: location.href });
  link.addEventListener("click", (event) => (event.preventDefault(), location.reload()));
  return link;
}

// A form that is being sent leaves a notice, which is for the next page and not for this load.
export const isSending = () => document.querySelector("[aria-busy=true]");
const isInUse = (part) => part.querySelector(":focus-visible, :active, :checked, dialog[open]");

/** Only `whole` also loads a page that has no parts to replace. */
export async function refresh({ whole = false } = {}) {
  if (!main || isSending() || !(whole || sent.size)) return;
  const fresh = (await load(location.href).catch(() => null))?.querySelector("main[data-watched]");
  if (!fresh || isSending()) return;
  outdated = restOf(fresh) !== rest;
  const shown = partsOf(main);
  for (const [name, part] of partsOf(fresh)) {
    if (!shown.has(name) || sent.get(name) === part.innerHTML || isInUse(shown.get(name))) continue;
    sent.set(name, part.innerHTML);
    localise(part);
    shown.get(name).replaceWith(part);
  }
}
