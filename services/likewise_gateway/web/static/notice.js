// The line at the foot of the page that says what just happened.

const region = document.getElementById("notice");
let timer = setTimeout(() => region.replaceChildren(), 6000);

export function notify(text, { bad = false } = {}) {
  const line = Object.assign(document.createElement("p"), { textContent: text });
  line.classList.toggle("bad", bad);
  region.replaceChildren(line);
  clearTimeout(timer);
  timer = setTimeout(() => region.replaceChildren(), bad ? 12000 : 4000);
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
