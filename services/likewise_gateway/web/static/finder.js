// Typing to find a group, or to name a new one. All groups are at hand, so nothing waits.

import { counted } from "./notice.js";

const SHOWN = 7;
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const keyOf = (path) => path.join(">").toLowerCase();
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function groupFinder(dialog, address) {
  const [input, list] = [dialog.querySelector("input"), dialog.querySelector("[role=listbox]")];
  let groups = [];
  // The latest first. The server may not have heard of them yet.
  let recent = [];
  let options = [];
  let active = 0;
  let suggested = "";
  let finish = () => {};

  async function refresh() {
    const reply = await fetch(address, { headers: { Accept: "application/json" } }).catch(() => null);
    if (!reply?.ok) return;
    groups = await reply.json();
    // The option under the cursor must not change as Enter is pressed.
    if (dialog.open) draw(options[active]);
  }

  function matches() {
    const path = input.value.split(/[>›]/).map((name) => name.trim().replace(/\s+/g, " ")).filter(Boolean);
    const words = plain(path.join(" ")).split(" ");
    const known = new Map(groups.map((group) => [keyOf(group.path), group]));
    const own = recent.map((used) => ({ path: used, ...known.get(keyOf(used)), settled: true }));
    const all = [...new Map([...own, ...groups, ...own].map((group) => [keyOf(group.path), group])).values()];
    const name = plain(path.at(-1) ?? "");
    const rank = (group) => ((leaf) => (leaf === name ? 0 : leaf.startsWith(name) ? 1 : leaf.includes(name) ? 2 : 3))(plain(group.path.at(-1)));
    const found = all.filter((group) => words.every((word) => plain(group.path.join(" ")).includes(word))).sort((a, b) => rank(a) - rank(b));
    const settled = found.filter((group) => group.settled).slice(0, SHOWN);
    const isNew = path.length && !settled.some((group) => keyOf(group.path) === keyOf(path));
    const proposed = found.filter((group) => !group.settled && keyOf(group.path) !== keyOf(path) && input.value !== suggested);
    return [...settled, ...(isNew ? [{ path, isNew }] : []), ...proposed.slice(0, SHOWN - settled.length)];
  }

  function draw(keep) {
    options = matches();
    active = Math.max(0, options.findIndex((option) => keep && keyOf(option.path) === keyOf(keep.path)));
    const rows = options.map((option, index) => {
      const size = option.size === undefined ? "" : counted(option.size, "product");
      const note = option.isNew ? "New group" : option.settled ? size : `${size}, proposed`;
      const row = element("li", { id: `found-${index}`, role: "option", onclick: () => choose(option) });
      row.append(element("span", { textContent: option.path.join(" › "), dir: "auto" }), element("small", { textContent: note }));
      return row;
    });
    list.replaceChildren(...rows);
    list.hidden = !rows.length;
    input.ariaExpanded = String(!list.hidden);
    mark();
  }

  function mark() {
    [...list.children].forEach((row, index) => (row.ariaSelected = String(index === active)));
    if (options.length) input.setAttribute("aria-activedescendant", `found-${active}`);
    else input.removeAttribute("aria-activedescendant");
  }

  function choose({ node, path }) {
    finish(node ? { node, path } : { path });
    dialog.close();
  }

  input.addEventListener("input", () => draw());
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !options.length || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return choose(options[active]);
    active = (active + step + options.length) % options.length;
    mark();
  });
  dialog.addEventListener("close", () => dialog.open || finish(null));
  refresh();

  return {
    /** Resolves to the fields of an answer, or to null. */
    ask(title, suggestion = "") {
      dialog.querySelector("h2").textContent = title;
      input.value = suggested = suggestion;
      draw();
      dialog.showModal();
      input.select();
      refresh();
      return new Promise((resolve) => (finish = resolve));
    },
    remember(path) {
      recent = [path, ...recent.filter((used) => keyOf(used) !== keyOf(path))].slice(0, 20);
    },
  };
}
