// What every page does.

import "./activity.js";
import "./dialogs.js";
import "./forms.js";
import "./grid.js";
import "./keys.js";
import "./targets.js";
import { notify } from "./notice.js";
import { flush } from "./outbox.js";
import { localise } from "./times.js";

localise(document);

document.addEventListener("click", async ({ target }) => {
  const field = document.getElementById(target.closest("[data-copy]")?.dataset.copy ?? "");
  if (!field) return;
  field.select();
  // The clipboard's own interface exists only under TLS and on loopback.
  const copied = await navigator.clipboard?.writeText(field.value).then(() => true, () => false);
  notify(copied || document.execCommand("copy") ? "Copied." : "It is selected: copy it with your keyboard or menu.");
});

flush();
