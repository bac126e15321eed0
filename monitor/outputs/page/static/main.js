// Polls the daemon, and hides all that claims to be current when it does not answer.

import { showOperator } from "./actions.js";
import { getJson } from "./api.js";
import { showAsset } from "./asset.js";
import { byId, paint } from "./dom.js";
import { rowOf, showHeader, showList } from "./list.js";

const PERIOD_MS = 1000;
const places = new Map(); // the scroll position of each asset, and of the list under null
let shown; // the asset on the screen, or null for the list
let lastContact = null;
let focused = null;
let signedOut = false;
let wake = () => {};

const linked = () => new URLSearchParams(location.hash.slice(1)).get("asset");

async function refresh() {
  const wanted = linked();
  const overview = await getJson("overview");
  const names = overview.assets.map((asset) => asset.asset);
  const name = wanted ?? (names.length === 1 ? names[0] : null);
  const detail = names.includes(name) && (await getJson("detail", { asset: name }));
  if (wanted !== linked() || document.hidden) return;

  const [before, next] = [shown, detail ? name : null];
  if (next !== before) places.set(before, scrollY);
  shown = next;
  lastContact = overview.clock;
  document.body.classList.add("connected");
  byId("lost").hidden = true;
  byId("missing").hidden = name === next;
  paint(byId("missing"), `This box has no asset named “${name}”. It may have been renamed or removed.`);
  document.body.classList.toggle("chosen", next !== null);
  byId("list").hidden = next !== null;
  byId("detail").hidden = next === null;
  byId("back").hidden = names.length === 1;
  showHeader(overview, next);
  showOperator(overview);
  showList(overview);
  if (detail) showAsset(detail, next !== before);
  else for (const audio of document.querySelectorAll("audio")) audio.pause();
  if (next !== before && before !== undefined) {
    focused = next === null ? rowOf(before) : document.querySelector("h1");
    scrollTo(0, places.get(next) ?? 0);
  }
  focused?.focus({ preventScroll: true });
  focused = null;
}

// What is hidden keeps its size, so the scroll position stays. The focus is put back later.
function hideCurrent(title) {
  focused ??= document.activeElement.closest(".live") && document.activeElement;
  document.body.classList.remove("connected");
  document.title = [title, "bearing-monitor"].filter(Boolean).join(" · ");
}

function showLost(error) {
  if (!error.status) console.warn(error);
  signedOut = error.status === 401;
  hideCurrent(signedOut ? "Signed out" : "No contact");
  const since = lastContact ? ` since ${lastContact}` : "";
  const cause = error.status
    ? `The monitor answers: ${error.message}`
    : `No contact with the monitor${since}.`;
  const text = signedOut
    ? "The page's password has changed. Sign in again to see the machines."
    : `${cause} The state of its machines is unknown. Trying again…`;
  paint(byId("lost").firstChild, text);
  byId("sign-in-again").hidden = !signedOut;
  byId("lost").hidden = false;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => wake());
addEventListener("refresh", () => wake());
byId("sign-in-again").addEventListener("click", () => location.reload());
// From the list, an asset opens at its verdict.
byId("assets").addEventListener("click", () => places.clear());
// A phone that wakes must not show what was true when it fell asleep.
document.addEventListener("visibilitychange", () => (document.hidden ? hideCurrent() : wake()));
addEventListener("pagehide", () => hideCurrent());

while (!signedOut) {
  const pause = new Promise((resolve) => (wake = resolve));
  if (!document.hidden) await refresh().catch(showLost);
  setTimeout(wake, PERIOD_MS);
  await pause;
}
