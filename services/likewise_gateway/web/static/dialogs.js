// Dialogs: those that a page holds, and a look at another page without leaving this one.

import { needSelection } from "./grid.js";
import { load } from "./http.js";
import { notify } from "./notice.js";

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

document.addEventListener("click", (event) => {
  const { target } = event;
  const opener = target.closest("[data-open]");
  if (opener) open(document.getElementById(opener.dataset.open));
  if (target.closest("[data-close]")) target.closest("dialog").close();
  if (!target.closest(".lens")) document.querySelector(".lens")?.removeAttribute("open");
  const link = target.closest("a[data-peek]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    peek(link.href).catch((error) => notify(error.message, { bad: true }));
  }
});

function open(dialog) {
  const picks = dialog.querySelector("[data-picks]")?.dataset.picks;
  if (picks && !needSelection(document.getElementById(picks)).length) return;
  dialog.querySelector(".problem")?.remove();
  dialog.showModal();
  dialog.querySelector("input[type=text]:focus")?.select();
  dialog.dispatchEvent(new Event("opened"));
}

async function peek(address) {
  const content = (await load(address)).querySelector("[data-peeked]");
  const dialog = element("dialog", { className: "wide", ariaLabel: content.dataset.peeked });
  const close = element("button", { className: "button", textContent: "Close", onclick: () => dialog.close() });
  const head = element("div", { className: "row between" });
  const body = element("div", { className: "stack" });
  head.append(element("h2", { textContent: content.dataset.peeked }), close);
  body.append(head, content);
  dialog.append(body);
  dialog.addEventListener("close", () => dialog.remove());
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
