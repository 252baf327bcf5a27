// What every page does.

import "./activity.js";
import "./dialogs.js";
import "./forms.js";
import "./grid.js";
import "./keys.js";
import "./targets.js";
import { flush } from "./outbox.js";

const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
for (const time of document.querySelectorAll("time")) {
  time.textContent = format.format(new Date(time.dateTime));
}

// On a phone these scroll sideways.
for (const link of document.querySelectorAll(":is(.sections, .tabs) [aria-current]")) {
  const [own, strip] = [link, link.parentElement].map((box) => box.getBoundingClientRect());
  if (own.right > strip.right) link.parentElement.scrollLeft = own.right - strip.right + 60;
}

flush();
