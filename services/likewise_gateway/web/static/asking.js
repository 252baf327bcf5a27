// What answering and sorting share: leases, the count, the state of saving, and the progress card.

import { load, post } from "./http.js";
import { counted } from "./notice.js";
import { enqueue, failureAt, flush, outbox, pending, signIn } from "./outbox.js";
import { storedList, tabId } from "./storage.js";

const UNDOABLE = 50;
// The second half of a double tap would answer a question that nobody saw.
const GLANCE_MS = 350;
const DOUBLE_CLICK_MS = 500;
// Signed out, no longer allowed, or the lens is gone.
const REFUSALS = [401, 403, 404];

/** `draw` and `refill` are the page's own. Its `refill(true)` must lease even with questions in hand. */
export function asking(page, { draw, refill }) {
  const { answer: address, lease: leaseAddress, progress, person } = page.dataset;
  const part = (selector) => page.querySelector(selector);
  const unsent = () => pending().filter((entry) => entry.address === address).map((entry) => entry.fields);
  const history = storedList(`likewise-history:${address}:${signIn}:${person}`);
  let answered = null;
  let isCounted = false;
  let changes = 0;
  let steps = 0;
  let shownAt = -Infinity;
  let failure = null;

  /** `isCurrent` says that the reply knows of every answer given here. */
  async function lease(count, ids) {
    if (answered === null) await flush();
    const [before, waiting] = [changes, unsent()];
    const held = [...new Set([...ids, ...waiting.map((fields) => fields.question)])].slice(-1000);
    const fields = [["count", count], ["holder", tabId], ["sign_in", signIn], ...held.map((id) => ["held", id])];
    try {
      const reply = JSON.parse(await post(leaseAddress, fields, { timeout: 30000 }));
      const isCurrent = !waiting.length && changes === before;
      if (isCurrent) [answered, isCounted] = [reply.answered, true];
      answered ??= Math.max(0, waiting.reduce((sum, { undo }) => sum + (undo ? -1 : 1), reply.answered));
      failure = null;
      return { questions: reply.questions, isCurrent };
    } catch (error) {
      failure = error;
      return null;
    }
  }

  function send(fields, step) {
    enqueue(address, fields);
    if (answered !== null) answered += step;
    changes++;
    steps++;
  }

  const refusal = () => [failureAt(address), failure].find((error) => REFUSALS.includes(error?.status));
  const needsCount = () => !isCounted && !unsent().length;

  function recount() {
    isCounted = false;
    changes++;
  }

  function drawTally() {
    const [waiting, stuck, refused] = [unsent().length, failureAt(address), refusal()];
    let saved = waiting || !isCounted ? "Saving…" : "All saved";
    if (waiting && stuck) saved = refused ? `${waiting} not saved` : `${waiting} kept on this device. ${stuck.status ? stuck.message : "They are sent when the connection returns."}`;
    else if (!waiting && !isCounted && (answered === null || failure)) saved = "";
    part("[data-saved]").textContent = saved;
    part("[data-saved]").classList.toggle("unsent", Boolean(waiting && stuck));
    part("[data-count]").textContent = answered === null || refused ? "" : `${counted(answered, "answer")} by you`;
    part("[data-undo]").disabled = Boolean(refused) || !history.read().length;
  }

  /** Fills the place of a question that cannot be shown. */
  function explain(place, otherwise) {
    const refused = refusal();
    const trouble = failure?.status ? failure.message : failure && "Waiting for the connection. Your answers are kept on this device.";
    const text = refused?.message ?? trouble ?? otherwise;
    if (place.firstChild?.textContent === text) return;
    place.replaceChildren(text);
    if (refused?.status !== 401) return;
    const href = `/sign-in?${new URLSearchParams({ then: location.pathname + location.search })}`;
    place.append(Object.assign(document.createElement("a"), { href, className: "button", textContent: "Sign in" }));
  }

  async function showProgress() {
    const body = progress && (await load(progress).catch(() => null));
    if (!body || !body.querySelector("h2")) return;
    part("[data-advice]").textContent = body.querySelector("h2").textContent;
    part("#progress").replaceChildren(...body.childNodes);
    part("#progress").hidden = false;
  }

  // A key's click has no detail.
  const isTooSoon = ({ detail, timeStamp }) => detail && timeStamp - shownAt < (detail > 1 ? DOUBLE_CLICK_MS : GLANCE_MS);
  page.addEventListener(
    "click",
    (event) => {
      if (!isTooSoon(event) || event.target.closest("a, [data-open], [data-undo]")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  outbox.addEventListener("elsewhere", recount);
  outbox.addEventListener("change", () => {
    draw();
    if (needsCount() && !document.hidden) refill(true);
  });
  // They may have answered on another device meanwhile.
  document.addEventListener("visibilitychange", () => document.hidden || refill(true));
  document.addEventListener("caught-up", showProgress);
  setInterval(() => document.hidden || showProgress(), 12000);
  showProgress();

  return {
    lease,
    unsent,
    refusal,
    needsCount,
    drawTally,
    explain,
    done: history.read,
    /** Call when a question appears. */
    shown: () => steps && (shownAt = performance.now()),
    /** `memo` is what `takeBack` will return. */
    give(fields, memo) {
      history.write([...history.read(), memo].slice(-UNDOABLE));
      send(fields, 1);
    },
    takeBack(fieldsOf) {
      const earlier = history.read();
      const memo = earlier.pop();
      history.write(earlier);
      send(fieldsOf(memo), -1);
      return memo;
    },
  };
}
