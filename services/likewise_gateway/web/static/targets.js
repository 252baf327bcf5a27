// The list of groups to move something to, fetched a level or a search at a time.

import { load } from "./http.js";

for (const picker of document.querySelectorAll("[data-targets]")) {
  const [search, list] = [picker.querySelector("input"), picker.querySelector("[data-list]")];
  let latest = 0;
  let timer;

  async function show(address) {
    const turn = ++latest;
    const content = await load(address).then((body) => [...body.childNodes], (error) => [error.message]);
    if (turn === latest) list.replaceChildren(...content);
  }

  function find() {
    const address = new URL(picker.dataset.targets, location.href);
    address.searchParams.set("text", search.value);
    return show(address);
  }

  picker.closest("dialog").addEventListener("opened", find);
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(find, 200);
  });
  search.addEventListener("keydown", async (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    clearTimeout(timer);
    await find();
    chooseFirst();
  });
  list.addEventListener("click", async (event) => {
    const link = event.target.closest("a");
    if (!link) return;
    event.preventDefault();
    await show(link.href);
    chooseFirst();
  });

  function chooseFirst() {
    const first = list.querySelector("input");
    if (first) Object.assign(first, { checked: true }).focus();
  }
}
