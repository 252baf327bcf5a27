// Accepting and rejecting tags. Tiles change at once, and change back if the server refuses.

import { focusTile, needSelection, select } from "./grid.js";
import { load, post } from "./http.js";
import { counted, notify } from "./notice.js";

const grid = document.getElementById("review");
const history = [];
let sending = Promise.resolve();
let unsent = 0;
let recounts = 0;

function mark(tile, state) {
  tile.dataset.decision = state;
  const textContent = state[0].toUpperCase() + state.slice(1);
  Object.assign(tile.querySelector("[data-state]"), { className: `chip ${state}`, textContent });
}

/** What the server must hear for a tile to go from one state to another. */
function fieldsOf({ tile, from, to }) {
  const decide = (tag, decision) => [["item", tile.querySelector("input").value], ["tag", tag], ["decision", decision]];
  const own = { accepted: "accepted", rejected: "rejected", replaced: "rejected" }[to] ?? "withdrawn";
  const fields = decide(tile.dataset.tag, own);
  if (to === "replaced") return [...fields, ...decide(tile.dataset.instead, "accepted")];
  return from === "replaced" ? [...fields, ...decide(tile.dataset.instead, "withdrawn")] : fields;
}

function apply(changes, notice) {
  for (const { tile, to } of changes) mark(tile, to);
  unsent++;
  sending = sending
    .then(() => post(grid.dataset.action, changes.flatMap(fieldsOf), { timeout: 30000 }))
    .then(
      () => notify(notice),
      (error) => {
        for (const { tile, from, to } of changes) if (tile.dataset.decision === to) mark(tile, from);
        if (history.includes(changes)) history.splice(history.indexOf(changes), 1);
        notify(`Not saved. ${error.message}`, { bad: true });
      },
    )
    .finally(() => --unsent || void recount());
}

async function recount() {
  const ticket = ++recounts;
  const page = await load(location.href).catch(() => null);
  if (!page || ticket !== recounts) return;
  const fresh = page.querySelectorAll(".tabs a");
  document.querySelectorAll(".tabs a").forEach((tab, place) => (tab.textContent = fresh[place].textContent));
}

document.addEventListener("caught-up", () => grid && recount());

function decide(decision) {
  const chosen = needSelection(grid).map((box) => box.closest("li"));
  const tiles = chosen.filter((tile) => decision !== "replaced" || tile.dataset.instead);
  if (!tiles.length) return chosen.length && notify("There is no suggestion for these.");
  const changes = tiles.map((tile) => ({ tile, from: tile.dataset.decision, to: decision }));
  history.push(changes);
  apply(changes, `${counted(tiles.length, "tag")} ${decision}.`);
  select(grid, () => false);
  focusTile((tiles.at(-1).nextElementSibling ?? tiles.at(-1)).querySelector("input"));
}

function undo() {
  const changes = history.pop();
  if (!changes) return notify("There is nothing to undo on this page.");
  apply(changes.map(({ tile, from, to }) => ({ tile, from: to, to: from })), "Undone.");
  focusTile(changes[0].tile.querySelector("input"));
}

for (const button of document.querySelectorAll("[data-decide]")) {
  const decision = button.dataset.decide;
  button.addEventListener("click", () => (decision === "undo" ? undo() : decide(decision)));
}

addEventListener("beforeunload", (event) => unsent && event.preventDefault());
