// Completes a tag as it is typed.

const list = document.getElementById("tag-names");
const box = document.querySelector("[list=tag-names]");

async function complete() {
  const text = box.value;
  const address = new URL(list.dataset.names, location.href);
  address.searchParams.set("text", text);
  const names = await fetch(address).then((reply) => reply.json()).catch(() => null);
  if (Array.isArray(names) && text === box.value) list.replaceChildren(...names.map((name) => new Option("", name)));
}

box.addEventListener("focus", complete);
box.addEventListener("input", complete);
