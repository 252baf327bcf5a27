// Selection in grids of tiles. A grid is one stop for Tab; the arrow keys move within it.

import { notify } from "./notice.js";

const boxesOf = (grid) => [...grid.querySelectorAll("input[type=checkbox]")];

/** The selected boxes. If there are none, the one that has the focus becomes selected. */
export function selection(grid) {
  const boxes = boxesOf(grid);
  if (!boxes.some((box) => box.checked)) {
    const focused = boxes.find((box) => box.closest("li").contains(document.activeElement));
    if (focused) focused.checked = true;
  }
  return boxes.filter((box) => box.checked);
}

export function needSelection(grid) {
  const chosen = selection(grid);
  if (!chosen.length) notify(`Select some ${grid.matches(".groups") ? "groups" : "products"} first.`);
  return chosen;
}

export function select(grid, isSelected) {
  boxesOf(grid).forEach((box, index) => (box.checked = isSelected(box, index)));
  grid.dispatchEvent(new Event("change"));
}

function columnsOf(boxes) {
  const top = (box) => box.closest("li").offsetTop;
  return boxes.filter((box) => top(box) === top(boxes[0])).length;
}

function wire(grid, boxes) {
  const bar = document.querySelector(`[data-bar="${grid.id}"]`);
  let anchor = 0;
  const indexOf = (element) => boxes.findIndex((box) => box.closest("li").contains(element));
  const extendTo = (end) =>
    select(grid, (box, index) => box.checked || (index >= Math.min(anchor, end) && index <= Math.max(anchor, end)));

  function makeCurrent(current) {
    boxes.forEach((box, index) => {
      for (const control of box.closest("li").querySelectorAll("input, a")) control.tabIndex = index === current ? 0 : -1;
    });
  }

  // Few enough groups share a page for Tab to reach each.
  if (bar) {
    makeCurrent(0);
    grid.addEventListener("focusin", (event) => makeCurrent(indexOf(event.target)));
    grid.addEventListener("change", () => {
      const count = boxes.filter((box) => box.checked).length;
      bar.querySelector(".count").textContent = count ? `${count} selected` : "";
      bar.querySelector("[data-select-all]").firstChild.textContent = count ? "Select none" : "Select all";
    });
    bar.querySelector("[data-select-all]").addEventListener("click", () => {
      const any = boxes.some((box) => box.checked);
      select(grid, () => !any);
    });
  }

  grid.addEventListener("click", (event) => {
    const index = indexOf(event.target);
    if (!event.target.closest("label, input")) return;
    if (!event.shiftKey) return void (anchor = index);
    if (!event.target.matches("input")) event.preventDefault();
    extendTo(index);
  });

  grid.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const from = indexOf(event.target);
    const columns = columnsOf(boxes);
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -from, End: boxes.length };
    if (event.key === "Escape") select(grid, () => false);
    if (event.key === "Enter" && event.target === boxes[from]) boxes[from].closest("li").querySelector("a").click();
    if (!(event.key in steps)) return;
    event.preventDefault();
    const to = Math.max(0, Math.min(boxes.length - 1, from + steps[event.key]));
    anchor = event.shiftKey ? from : to;
    if (event.shiftKey) extendTo(to);
    focusTile(boxes[to]);
  });
}

export function focusTile(box) {
  box.focus({ preventScroll: true });
  box.closest("li").scrollIntoView({ block: "nearest" });
}

for (const grid of document.querySelectorAll("[data-grid]")) {
  const boxes = boxesOf(grid);
  if (boxes.length) wire(grid, boxes);
}
