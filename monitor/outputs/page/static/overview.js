// The header, the daemon's own problems and the list of assets.

import { badge, byId, html, paint, words } from "./dom.js";

const FILTER_FROM = 9;

export function showOverview(overview, chosen) {
  const { assets } = overview;
  const counts = new Map();
  for (const { state } of assets) counts.set(state, (counts.get(state) ?? 0) + 1);
  const tally = [...counts].map(([state, count]) => [state, `${count} ${state}`]);
  document.title = [tally[0]?.[1], overview.node, "bearing-monitor"].filter(Boolean).join(" · ");
  paint(byId("node"), overview.node, String);
  paint(byId("counts"), tally, () => tally.map((entry) => badge(...entry)));
  byId("pulse").textContent = [delivery(overview), new Date(overview.time).toLocaleTimeString()].join(" · ");
  paint(byId("problems"), overview.problems, (problems) =>
    Object.entries(problems).map(([part, text]) =>
      html("p", { class: "banner" }, html("strong", {}, `${part}: `), text),
    ),
  );

  document.body.classList.toggle("single", assets.length === 1);
  byId("filter").hidden = assets.length < FILTER_FROM;
  const wanted = byId("filter").hidden ? "" : byId("filter").value.trim().toLowerCase();
  const rows = assets
    .map((asset) => ({
      name: asset.asset,
      state: asset.state,
      location: asset.location,
      remarks: remarks(asset),
      current: asset.asset === chosen,
    }))
    .filter((row) => [row.name, row.state, row.location].join(" ").toLowerCase().includes(wanted));
  paint(byId("assets"), rows, () => (rows.length ? rows.map(link) : html("p", {}, "No asset matches.")));
}

function delivery({ broker_connected: connected, outbox }) {
  if (connected === null) return "no broker configured";
  return `broker ${connected ? "connected" : "lost"}${outbox ? `, ${outbox} unsent` : ""}`;
}

function remarks(asset) {
  const impaired = Object.entries(asset.sensors).filter(([, health]) => health !== "ok");
  return [asset.stage && `stage ${asset.stage}`, ...asset.faults.map(words), ...impaired.map((pair) => pair.join(" ")), asset.muted_until && "muted"]
    .filter(Boolean)
    .join(", ");
}

function link({ name, state, location, remarks, current }) {
  return html(
    "a",
    { href: `#${new URLSearchParams({ asset: name })}`, "data-state": state, "aria-current": current },
    html("strong", {}, name),
    badge(state),
    location && html("small", {}, location),
    remarks && html("small", { class: "remarks" }, remarks),
  );
}
