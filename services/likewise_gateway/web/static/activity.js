// Follows the work in the background: the line in the side bar, and pages that wait for it.

import { load, parse, pause } from "./http.js";
import { counted } from "./notice.js";
import { isOutdated, isSending, refresh, reloader } from "./refresh.js";

const isIdle = () => !document.querySelector("dialog[open], [aria-busy=true], [type=file]:valid");

async function followCatalog(line) {
  let wasBusy = false;
  for (let polls = 0; ; polls++) {
    if (!document.hidden) {
      const { state = "stuck", text = "Not connected", unread, indexing } = await fetch(line.dataset.activity, { headers: { Accept: "application/json" } })
        .then((reply) => (reply.status === 401 ? { text: "Signed out" } : reply.json()))
        .catch(() => ({}));
      line.dataset.state = state;
      line.textContent = text;
      if (state === "quiet" && isOutdated()) line.replaceChildren(reloader("Show newer results"));
      if (unread || indexing === false) warnOfUnread(unread);
      // The work may also have ended between the page's making and the first poll.
      if (state === "quiet" && (wasBusy || !polls)) await catchUp();
      if (state === "quiet" && wasBusy) await offerNewerVersion();
      // Short work comes and goes between two polls, and other people's answers cause none at once.
      if (state === "quiet" && wasBusy) await refresh({ whole: true });
      else if (polls % 4 === 3) await refresh();
      wasBusy = state === "busy";
    }
    await pause(wasBusy ? 1500 : 4000);
  }
}

/** It stays once shown, since a page that jumps makes people click on the wrong product. */
function warnOfUnread(count) {
  const banner = document.querySelector("[data-unread]");
  if (!banner || (banner.hidden && !count)) return;
  banner.hidden = false;
  if (count) banner.textContent = `Likewise has yet to read ${counted(count, "product")}, so this page is incomplete.`;
  else if (!banner.querySelector("a")) banner.replaceChildren("All products have been read since this page was made.", reloader("Load it again"));
}

async function catchUp() {
  document.dispatchEvent(new Event("caught-up"));
  const waiting = document.querySelector("[data-waits]");
  if (!waiting) return;
  const before = (waiting.dataset.waits ||= waiting.textContent);
  const page = await load(location.href).catch(() => null);
  if (page && page.querySelector("[data-waits]")?.textContent !== before && isIdle()) location.reload();
}

/** Someone may be in the middle of a selection, so this page does not reload by itself. */
async function offerNewerVersion() {
  const banner = document.querySelector("[data-version]");
  const page = banner && (await load(location.href).catch(() => null));
  if (page) banner.hidden = page.querySelector("[data-version]")?.dataset.version === banner.dataset.version;
}

/** Replaces the parts marked data-fresh for as long as the server marks the page data-live. */
async function followPage() {
  for (let wait = 300; ; wait = Math.min(1500, wait * 1.5)) {
    await pause(wait);
    const reply = await fetch(location.href).catch(() => null);
    if (!reply || reply.status >= 500) continue;
    const page = parse(await reply.text());
    // A form that has just ended the work goes on to its own page.
    if (isSending()) continue;
    if (!page.querySelector("[data-live]")) return location.replace(reply.url);
    for (const part of document.querySelectorAll("[data-fresh]")) {
      const fresh = page.querySelector(`[data-fresh="${part.dataset.fresh}"]`);
      if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
  }
}

const line = document.querySelector("[data-activity]");
if (line) followCatalog(line);
if (document.querySelector("[data-live]")) followPage();
