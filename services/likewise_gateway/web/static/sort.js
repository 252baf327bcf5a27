// Sorting. A few questions are fetched ahead, and fetched afresh after each answer is saved.

import { asking } from "./asking.js";
import { groupFinder } from "./finder.js";
import { parse, pause } from "./http.js";
import { outbox } from "./outbox.js";
import { newId } from "./storage.js";

const AHEAD = 4;
const PHOTO_PATIENCE_MS = 1500;

function start(page) {
  const part = (selector) => page.querySelector(selector);
  const [stage, excuse] = [part(".stage"), part(".pause")];
  const person = asking(page, { draw, refill });
  const finder = groupFinder(document.getElementById("finder"), page.dataset.groups);
  let queue = [];
  let shown = null;
  let leasing = false;
  let isStale = false;
  let isExhausted = false;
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
    const reply = await person.lease(AHEAD, queue.slice(0, 1).map((entry) => entry.question.id));
    if (reply) take(reply.questions, reply.isCurrent);
    isExhausted = Boolean(reply);
    if (!reply || !queue.length) retry = setTimeout(refill, reply ? 5000 : 2000);
    leasing = false;
    draw();
    if (isStale) refill();
  }

  /** The question on the screen stays. A reply that answers have overtaken only adds to the rest. */
  function take(questions, isCurrent) {
    const done = new Set(person.done().map(({ id }) => id));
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
    person.give({ ...fields, question: question.id, request: newId() }, question);
    moveOn();
  }

  function undo() {
    const question = person.takeBack(({ id }) => ({ question: id, undo: "1", request: newId() }));
    queue = [prepared(question), ...queue.filter((entry) => entry.question.id !== question.id)];
    moveOn();
  }

  function moveOn() {
    isExhausted = false;
    draw();
    if (queue.length < AHEAD - 1) refill();
  }

  function draw() {
    const next = queue[0]?.ready && !person.refusal() ? queue[0] : null;
    person.explain(excuse, queue.length ? "Fetching photos…" : isExhausted ? "There is nothing left to ask you. Thank you!" : "Fetching questions…");
    if (next !== shown) {
      const hadFocus = stage.contains(document.activeElement);
      stage.replaceChildren(next?.view ?? excuse);
      if (hadFocus) stage.focus({ preventScroll: true });
      if (stage.getBoundingClientRect().top < 0) stage.scrollIntoView();
      part("[data-spoken]").textContent = [...stage.querySelectorAll("h2, [data-subject]")].map((text) => text.textContent).join(" ");
      shown = next;
      person.shown();
    }
    page.dataset.question = shown?.question.id ?? "";
    person.drawTally();
  }

  page.addEventListener("click", async (event) => {
    const [button, asked] = [event.target.closest("[data-says], [data-find]"), shown];
    if (!button || !asked) return;
    const { says, find, suggested } = button.dataset;
    const isEmptied = stage.querySelector("input") && !stage.querySelector(":checked");
    const fields = says || isEmptied ? JSON.parse(says ?? "{}") : await finder.ask(find, suggested);
    if (fields && shown === asked) say(fields);
  });
  part("[data-undo]").addEventListener("click", undo);
  outbox.addEventListener("change", () => person.unsent().length || document.hidden || refill());
  refill();
}

const page = document.getElementById("sorting");
if (page) start(page);
