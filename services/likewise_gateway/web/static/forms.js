// Sends forms without leaving the page, so that a refusal appears beside what was typed.

import { selection } from "./grid.js";
import { parse, post } from "./http.js";
import { notify } from "./notice.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const attribute = (name) => event.submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  if (attribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  form.querySelector(".problem")?.remove();
  const progress = form.querySelector("progress");
  try {
    const onProgress = progress && (({ loaded, total }) => Object.assign(progress, { hidden: false, max: total, value: loaded }));
    const reply = await post(attribute("action"), fieldsOf(form, event.submitter), { onProgress });
    if (!form.dataset.results) return go(JSON.parse(reply).location);
    const results = document.getElementById(form.dataset.results);
    results.replaceChildren(...parse(reply).childNodes);
    results.focus();
  } catch (error) {
    refuse(form, error.message);
  }
  form.ariaBusy = null;
  if (progress) progress.hidden = true;
});

function fieldsOf(form, submitter) {
  const fields = new FormData(form, submitter);
  if (form.dataset.picks) {
    for (const box of selection(document.getElementById(form.dataset.picks))) fields.append(box.name, box.value);
  }
  const file = form.querySelector("[type=file]")?.files[0];
  if (file) fields.set("modified", Math.max(0, Math.floor(file.lastModified / 1000)));
  return file ? fields : [...fields];
}

/** A reload keeps the place on the page. */
function go(address) {
  const bare = (url) => url.replace(/\?$/, "");
  if (bare(address) === location.pathname + location.search) location.reload();
  else location.assign(address);
}

function refuse(form, message) {
  if (!form.querySelector("input:not([type=hidden]), textarea") && !form.closest("dialog")) {
    return notify(message, { bad: true });
  }
  const problem = Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: message });
  const buttons = form.querySelector(":scope > .row:last-child");
  if (buttons) buttons.before(problem);
  else form.append(problem);
}

// The Back button can restore a page whose form was still being sent.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const drop of document.querySelectorAll(".drop")) {
  const input = drop.querySelector("input");
  for (const type of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(type, () => drop.classList.toggle("over", type === "dragenter"));
  }
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (!file) return;
    drop.querySelector("[data-file-name]").textContent = file.name;
    if (!input.form.dataset.results) return;
    drop.querySelector("img")?.remove();
    const preview = Object.assign(new Image(), { alt: "", src: URL.createObjectURL(file) });
    preview.onload = () => drop.prepend(preview);
    input.form.requestSubmit();
  });
}
