// Sorting. A few questions are fetched ahead, and fetched afresh after each answer is saved.

import { groupFinder } from "./finder.js";
import { load, parse, pause, post } from "./http.js";
import { counted } from "./notice.js";
import { enqueue, flush, newId, outbox, pending } from "./outbox.js";
import { storedList } from "./storage.js";

const AHEAD = 4;
const UNDOABLE = 50;
const PHOTO_PATIENCE_MS = 1500;
// The second half of a double click would answer a question that nobody saw.
const GLANCE_MS = 250;

function start(page) {
  const { answer: address, lease, groups, progress, person } = page.dataset;
  const part = (selector) => page.querySelector(selector);
  const [stage, excuse] = [part(".stage"), part(".pause")];
  const unsent = () => pending().filter((entry) => entry.address === address).map((entry) => entry.fields);
  const history = storedList(`likewise-history:${address}:${person}`);
  const finder = groupFinder(document.getElementById("finder"), groups);
  let queue = [];
  let shown = null;
  let shownAt = 0;
  let answered = null;
  let changes = 0;
  let leasing = false;
  let isStale = false;
  let retry;

  function prepared(question) {
    const view = document.createElement("div");
    view.append(...parse(question.html).childNodes);
    const entry = { question, view, ready: false };
    const photos = [...view.querySelectorAll("img")].map((image) => Object.assign(image, { loading: "eager" }).decode());
    Promise.race([Promise.allSettled(photos), pause(PHOTO_PATIENCE_MS)]).then(() => {
      entry.ready = true;
      draw();
    });
    return entry;
  }

  async function refill() {
    isStale = leasing;
    if (leasing) return;
    leasing = true;
    clearTimeout(retry);
    try {
      if (answered === null) await flush();
      const [before, wasSaved] = [changes, !unsent().length];
      const held = [...queue.slice(0, 1).map((entry) => entry.question.id), ...unsent().map((fields) => fields.question)];
      const fields = [["count", AHEAD], ...[...new Set(held)].slice(-1000).map((id) => ["held", id])];
      const reply = JSON.parse(await post(lease, fields, { timeout: 30000 }));
      if (answered === null || (wasSaved && changes === before)) answered = reply.answered;
      take(reply.questions, wasSaved && changes === before);
      excuse.textContent = "There is nothing left to ask you. Thank you!";
      if (!queue.length) retry = setTimeout(refill, 5000);
    } catch (error) {
      excuse.textContent = error.status ? error.message : "Waiting for the connection. Your answers are kept on this device.";
      retry = setTimeout(refill, 2000);
    }
    leasing = false;
    draw();
    if (isStale) refill();
  }

  /** The question on the screen stays. A reply that answers have overtaken only adds to the rest. */
  function take(questions, isCurrent) {
    const done = new Set(history.read().map(({ id }) => id));
    const kept = isCurrent ? queue.slice(0, 1) : queue;
    const fresh = questions.filter(({ id }) => (isCurrent || !done.has(id)) && !kept.some((entry) => entry.question.id === id));
    queue = [...kept, ...fresh.map((question) => queue.find((entry) => entry.question.id === question.id && entry.question.html === question.html) ?? prepared(question))];
  }

  function say({ path, ...fields }) {
    const { question, view } = queue.shift();
    const unticked = [...view.querySelectorAll("input:not(:checked)")].map((box) => decodeURIComponent(box.value));
    if (path) fields.path = JSON.stringify(path);
    if (unticked.length && !fields.skip) fields.unticked = JSON.stringify(unticked);
    if (path) finder.remember(path);
    history.write([...history.read(), question].slice(-UNDOABLE));
    enqueue(address, { ...fields, question: question.id, request: newId() });
    moveOn(1);
  }

  function undo() {
    const earlier = history.read();
    const question = earlier.pop();
    enqueue(address, { question: question.id, undo: "1", request: newId() });
    history.write(earlier);
    queue = [prepared(question), ...queue.filter((entry) => entry.question.id !== question.id)];
    moveOn(-1);
  }

  function moveOn(step) {
    if (answered !== null) answered += step;
    changes++;
    excuse.textContent = "Fetching questions…";
    draw();
    if (queue.length < AHEAD - 1) refill();
  }

  function draw() {
    const next = queue[0]?.ready ? queue[0] : null;
    if (queue.length) excuse.textContent = "Fetching photos…";
    if (next !== shown) {
      const hadFocus = stage.contains(document.activeElement);
      stage.replaceChildren(next?.view ?? excuse);
      if (hadFocus) stage.focus({ preventScroll: true });
      if (stage.getBoundingClientRect().top < 0) stage.scrollIntoView();
      part("[data-spoken]").textContent = [...stage.querySelectorAll("h2, [data-subject]")].map((text) => text.textContent).join(" ");
      [shown, shownAt] = [next, performance.now()];
    }
    page.dataset.question = shown?.question.id ?? "";
    part("[data-undo]").disabled = !history.read().length;
    part("[data-count]").textContent = answered === null ? "" : `${counted(answered, "answer")} by you`;
    const waiting = unsent().length;
    const stuck = Boolean(waiting && outbox.failure);
    const why = outbox.failure?.status ? outbox.failure.message : "They are sent when the connection returns.";
    part("[data-saved]").textContent = stuck ? `${waiting} kept on this device. ${why}` : waiting ? "Saving…" : "All saved";
    part("[data-saved]").classList.toggle("unsent", stuck);
  }

  async function showProgress() {
    const body = await load(progress).catch(() => null);
    if (!body?.querySelector("h2")) return;
    part("[data-advice]").textContent = body.querySelector("h2").textContent;
    part("#progress").replaceChildren(...body.childNodes);
    part("#progress").hidden = false;
  }

  page.addEventListener("click", async (event) => {
    const [button, asked] = [event.target.closest("[data-says], [data-find]"), shown];
    if (!button || !asked || (event.detail > 1 && performance.now() - shownAt < GLANCE_MS)) return;
    const { says, find, suggested } = button.dataset;
    const isEmptied = stage.querySelector("input") && !stage.querySelector(":checked");
    const fields = says || isEmptied ? JSON.parse(says ?? "{}") : await finder.ask(find, suggested);
    if (fields && shown === asked) say(fields);
  });
  part("[data-undo]").addEventListener("click", undo);
  outbox.addEventListener("change", () => {
    draw();
    if (!unsent().length) refill();
  });
  document.addEventListener("caught-up", showProgress);
  setInterval(() => document.hidden || showProgress(), 10000);
  refill();
  showProgress();
}

const page = document.getElementById("sorting");
if (page) start(page);
