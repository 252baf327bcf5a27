// A key presses the button that names it in aria-keyshortcuts.

import { focusTile } from "./grid.js";

const TYPING = "input:not([type=checkbox], [type=radio], [type=file]), textarea, select";

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.matches(TYPING) || document.querySelector("dialog[open]")) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const control =
    event.target.closest(".tile")?.querySelector(`[data-peek="${CSS.escape(key)}"]`) ??
    document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (control) {
    event.preventDefault();
    // A key that is held down would answer questions that nobody saw.
    if (!event.repeat) control.click();
  } else if (key === "ArrowRight" && !event.target.closest("[data-grid], .table")) {
    const first = document.querySelector("[data-grid] input:not([tabindex='-1'])");
    if (first) focusTile(first);
  }
});
