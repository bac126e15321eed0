// Polls the daemon, and takes everything off the screen when it does not answer.

import { get } from "./api.js";
import { loadPictures, showDetail } from "./detail.js";
import { byId, when } from "./dom.js";
import { showOverview } from "./overview.js";

const PERIOD_MS = 500;
const narrow = matchMedia("(max-width: 820px)");
let lastContact = null;
let worst = null;
let wake = () => {};

const linked = () => new URLSearchParams(location.hash.slice(1)).get("asset");

function choose(assets) {
  const names = assets.map((asset) => asset.asset);
  if (names.includes(linked())) return linked();
  if (narrow.matches && names.length > 1) return null;
  // Chosen once, so that the view does not jump while someone reads it.
  if (!names.includes(worst)) worst = names[0] ?? null;
  return worst;
}

async function refresh() {
  const overview = await (await get("overview")).json();
  const name = choose(overview.assets);
  const detail = name === null ? null : await (await get("detail", name))?.json();
  if (detail) await loadPictures(detail);
  lastContact = Date.now();
  document.body.classList.add("connected");
  document.body.classList.toggle("chosen", Boolean(detail));
  byId("lost").hidden = true;
  byId("detail").hidden = !detail;
  showOverview(overview, name);
  if (detail) showDetail(detail);
}

function forget() {
  document.body.classList.remove("connected");
  document.title = "bearing-monitor";
}

function showLost(error) {
  forget();
  document.title = "No contact · bearing-monitor";
  const since = lastContact ? ` since ${when(lastContact)}` : "";
  const cause = error.message.startsWith("HTTP") ? ` (${error.message})` : "";
  byId("lost").textContent =
    `No contact with the monitor${since}${cause}. The state of its machines is unknown. Trying again…`;
  byId("lost").hidden = false;
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  wake();
});
// A phone that wakes must not show what was true when it fell asleep.
document.addEventListener("visibilitychange", () => (document.hidden ? forget() : wake()));

for (;;) {
  const pause = new Promise((resolve) => (wake = resolve));
  if (!document.hidden) await refresh().catch(showLost);
  if (document.hidden) forget();
  setTimeout(wake, PERIOD_MS);
  await pause;
}
