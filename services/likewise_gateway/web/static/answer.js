// Answering. Questions and their photos are fetched ahead, and answers are sent behind.

import { load, post } from "./http.js";
import { counted } from "./notice.js";
import { enqueue, flush, newId, outbox, pending } from "./outbox.js";
import { storedList } from "./storage.js";

const AHEAD = 12;
const REFILL_BELOW = 8;
const UNDOABLE = 50;

function start(page) {
  const { answer: address, lease, curve, person } = page.dataset;
  const part = (selector) => page.querySelector(selector);
  const unsent = () => pending().filter((entry) => entry.address === address).map((entry) => entry.fields);
  const history = storedList(`likewise-history:${address}:${person}`);
  const queue = [];
  let shown = null;
  let answered = null;
  let changes = 0;
  let leasing = false;
  let excuse = "Fetching questions…";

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

  async function refill() {
    if (leasing || queue.length >= REFILL_BELOW) return;
    leasing = true;
    try {
      if (answered === null) await flush();
      const held = new Set([...queue.map((entry) => entry.question.id), ...unsent().map((fields) => fields.question)]);
      const fields = [["count", AHEAD - queue.length], ...[...held].slice(-1000).map((id) => ["held", id])];
      const [wasSaved, changesBefore] = [!unsent().length, changes];
      const reply = JSON.parse(await post(lease, fields, { timeout: 20000 }));
      if (answered === null || (wasSaved && changes === changesBefore)) answered = reply.answered;
      const fresh = reply.questions.filter(({ id }) => !queue.some((entry) => entry.question.id === id));
      queue.push(...fresh.map(prepared));
      excuse = fresh.length ? "Fetching photos…" : "You have answered every question that these products allow. Thank you!";
    } catch (error) {
      excuse = error.status ? error.message : "Waiting for the connection. Your answers are kept on this device.";
      setTimeout(refill, 2000);
    }
    leasing = false;
    draw();
  }

  function choose(choice) {
    if (!shown) return;
    const { question } = queue.shift();
    const fields = { question: question.id, choice, request: newId() };
    enqueue(address, fields);
    history.write([...history.read(), { question, fields }].slice(-UNDOABLE));
    moveOn(1);
    part(`[data-choice=${choice}]`).animate({ boxShadow: ["0 0 0 4px var(--accent)", "0 0 0 0 transparent"] }, 300);
  }

  function undo() {
    const earlier = history.read();
    const { question, fields } = earlier.pop();
    enqueue(address, { ...fields, undo: newId() });
    history.write(earlier);
    queue.unshift(prepared(question));
    moveOn(-1);
  }

  function moveOn(step) {
    if (answered !== null) answered += step;
    changes++;
    draw();
    refill();
  }

  function draw() {
    const next = queue[0]?.ready ? queue[0] : null;
    if (next && next !== shown) {
      page.querySelectorAll("[data-photo]").forEach((frame, index) => frame.replaceChildren(...next.views[index]));
      const [anchor, left, right] = next.question.photos.map((photo) => photo.name);
      part("[data-spoken]").textContent = `Compare with ${anchor}. Left: ${left}. Right: ${right}.`;
    }
    shown = next;
    page.dataset.question = shown?.question.id ?? "";
    Object.assign(part(".pause"), { hidden: Boolean(shown), textContent: queue.length ? "Fetching photos…" : excuse });
    part("[data-undo]").disabled = !history.read().length;
    part("[data-count]").textContent = answered === null ? "" : `${counted(answered, "answer")} by you`;
    const waiting = unsent().length;
    const stuck = Boolean(waiting && outbox.failure);
    const why = outbox.failure?.status ? outbox.failure.message : "They are sent when the connection returns.";
    part("[data-saved]").textContent = stuck ? `${waiting} kept on this device. ${why}` : waiting ? "Saving…" : "All saved";
    part("[data-saved]").classList.toggle("unsent", stuck);
  }

  async function showProgress() {
    const body = await load(curve).catch(() => null);
    if (!body) return;
    part("[data-advice]").textContent = body.querySelector("h2").textContent;
    part("#progress").replaceChildren(...body.childNodes);
    part("#progress").hidden = false;
  }

  for (const button of page.querySelectorAll("[data-choice]")) {
    button.addEventListener("click", () => choose(button.dataset.choice));
  }
  part("[data-undo]").addEventListener("click", undo);
  outbox.addEventListener("change", draw);
  document.addEventListener("caught-up", showProgress);
  setInterval(() => document.hidden || showProgress(), 15000);
  refill();
  showProgress();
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
