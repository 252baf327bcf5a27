// Answering. Questions and their photos are fetched ahead, and answers are sent behind.

import { asking } from "./asking.js";
import { newId } from "./storage.js";

const AHEAD = 12;
const REFILL_BELOW = 8;

function start(page) {
  const part = (selector) => page.querySelector(selector);
  const person = asking(page, { draw, refill });
  const queue = [];
  let shown = null;
  let leasing = false;
  let isExhausted = false;
  let retry;

  function prepared(question) {
    const views = question.photos.map(viewOf);
    const images = views.flat().filter((part) => part instanceof Image);
    const entry = { question, views, ready: false };
    Promise.allSettled(images.map((image) => image.decode())).then(() => {
      entry.ready = images.every((image) => image.naturalWidth);
      // A photo may have been deleted, so its question makes way. It is leased again if it stands.
      if (!entry.ready && queue.includes(entry)) {
        queue.splice(queue.indexOf(entry), 1);
        setTimeout(refill, 2000);
      }
      draw();
    });
    return entry;
  }

  async function refill(anyway = false) {
    if (leasing || (!anyway && queue.length >= REFILL_BELOW)) return;
    leasing = true;
    clearTimeout(retry);
    const ids = queue.map((entry) => entry.question.id);
    // With enough in hand it asks for one of those again, and so only for the count.
    const reply = await (ids.length < AHEAD ? person.lease(AHEAD - ids.length, ids) : person.lease(1, ids.slice(0, -1)));
    leasing = false;
    if (reply) {
      const fresh = reply.questions.filter(({ id }) => !ids.includes(id) && !queue.some((entry) => entry.question.id === id));
      queue.push(...fresh.map(prepared));
      isExhausted = !fresh.length;
    }
    if (!reply || !queue.length) retry = setTimeout(refill, reply ? 15000 : 2000, true);
    else if (person.needsCount()) refill(true);
    draw();
  }

  function choose(choice) {
    if (!shown) return;
    const { question } = queue.shift();
    const fields = { question: question.id, choice, request: newId() };
    person.give(fields, { question, fields });
    draw();
    refill();
    part(`[data-choice=${choice}]`).animate({ boxShadow: ["0 0 0 4px var(--accent)", "0 0 0 0 transparent"] }, 300);
  }

  function undo() {
    const { question } = person.takeBack(({ fields }) => ({ ...fields, undo: newId() }));
    queue.unshift(prepared(question));
    draw();
  }

  function draw() {
    const next = queue[0]?.ready && !person.refusal() ? queue[0] : null;
    if (next && next !== shown) {
      page.querySelectorAll("[data-photo]").forEach((frame, index) => frame.replaceChildren(...next.views[index]));
      const [anchor, left, right] = next.question.photos.map((photo) => photo.name);
      part("[data-spoken]").textContent = `Compare with ${anchor}. Left: ${left}. Right: ${right}.`;
      person.shown();
    }
    shown = next;
    page.dataset.question = shown?.question.id ?? "";
    const none = isExhausted ? "You have had every question that these products allow. Thank you!" : "Fetching questions…";
    part(".pause").hidden = Boolean(shown);
    person.explain(part(".pause"), queue.length ? "Fetching photos…" : none);
    person.drawTally();
  }

  for (const button of page.querySelectorAll("[data-choice]")) {
    button.addEventListener("click", () => choose(button.dataset.choice));
  }
  part("[data-undo]").addEventListener("click", undo);
  refill();
}

/** What a question shows of one product: its photo over its title, or else its words. */
function viewOf({ url, name, title, description }) {
  const text = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent, dir: "auto" });
  if (!url) return [text("lone-title", name), text("description", description)];
  const image = Object.assign(new Image(), { src: url, alt: title ? "" : name });
  return title ? [image, Object.assign(text("title", title), { title })] : [image];
}

const page = document.getElementById("answering");
if (page) start(page);
