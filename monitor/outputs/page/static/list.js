// The header, the daemon's own problems, and the assets in the order in which to visit them.

import { LOOKS, arrange, badge, byId, html, paint, prose, sentences, signed, words } from "./dom.js";

const FILTER_FROM = 9;
const rows = new Map();
let newest = null;

export const rowOf = (name) => rows.get(name);

export function showHeader(overview, chosen) {
  const counts = LOOKS.map((look) => [look, overview.assets.filter((asset) => asset.look === look).length]);
  const tally = counts.filter(([, count]) => count).map(([look, count]) => [look, `${count} ${look}`]);
  document.title = [tally[0]?.[1], chosen, overview.node, "bearing-monitor"].filter(Boolean).join(" · ");
  paint(byId("node"), overview.node);
  paint(byId("counts"), tally, () => tally.map((entry) => badge(...entry)));
  paint(byId("pulse"), [delivery(overview), overview.clock].filter(Boolean).join(" · "));
  paint(byId("problems"), overview.problems, (problems) =>
    Object.entries(problems).map(([part, text]) =>
      html("p", { class: "banner" }, html("strong", {}, `${part}: `), prose(text)),
    ),
  );
}

function delivery({ broker_connected: connected, outbox }) {
  const broker = connected !== null && `broker ${connected ? "connected" : "lost"}`;
  return [broker, outbox && `${outbox} unsent`].filter(Boolean).join(", ");
}

export function showList(overview) {
  newest = overview;
  const filter = byId("filter");
  filter.hidden = overview.assets.length < FILTER_FROM;
  const wanted = filter.hidden ? [] : plain(filter.value).split(/\s+/);
  const matches = overview.assets.filter((asset) => wanted.every((word) => searched(asset).includes(word)));
  // Headings and rows are siblings, so a row that changes its group keeps the focus.
  const items = matches.flatMap((asset, index) => {
    const count = matches.filter((other) => other.group === asset.group).length;
    const heading = { key: `group ${asset.group}`, title: asset.group, count };
    return [
      ...(matches[index - 1]?.group === asset.group ? [] : [heading]),
      { key: `asset ${asset.asset}`, asset },
    ];
  });
  if (!items.length) items.push({ key: "none", title: "No asset matches." });
  const create = (index) => {
    const { asset } = items[index];
    return asset ? html("a", { href: `#${new URLSearchParams({ asset: asset.asset })}` }) : html("h2");
  };
  rows.clear();
  arrange(
    byId("assets"),
    items.map((item) => item.key),
    create,
  ).forEach((element, index) => {
    const { asset, title, count } = items[index];
    if (!asset) return paint(element, [title, count], () => [title, count && html("small", {}, `${count}`)]);
    rows.set(asset.asset, element);
    element.dataset.look = asset.look;
    element.classList.toggle("calm", asset.calm);
    paint(element, { ...asset, time: null }, row);
  });
}

const plain = (text) => words(text).toLowerCase();

function searched(asset) {
  const { location, state, look, label, group, reason, faults, position, sensors } = asset;
  const troubles = Object.entries(sensors).filter(([, health]) => health !== "ok");
  const texts = [
    asset.asset,
    location,
    state,
    look,
    label,
    group,
    faults,
    position,
    troubles,
    remarks(asset),
  ];
  return plain([...texts, !asset.calm && reason].flat(2).filter(Boolean).join(" "));
}

export const remarks = (asset) =>
  [
    asset.acknowledged_by && `acknowledged by ${asset.acknowledged_by}`,
    asset.muted_until && `muted until ${asset.muted_until_text}`,
  ].filter(Boolean);

export function growth({ stage, rise_db: rise, growth_db_per_day: perDay }) {
  if (!stage || !(rise >= 1)) return null;
  return `${signed(rise)} dB${Math.abs(perDay) >= 0.05 ? `, ${signed(perDay)} dB a day` : ""}`;
}

function row(asset) {
  const title = html(
    "div",
    { class: "title" },
    html("strong", {}, asset.asset),
    badge(asset.look, asset.label),
  );
  const place = asset.location && html("small", {}, asset.location);
  const facts = [growth(asset), ...remarks(asset)].filter(Boolean).join(" · ");
  if (asset.calm) return [title, place, facts && html("small", {}, facts)];
  const troubles = asset.sensor_notes.filter((note) => note.trouble).map((note) => note.text);
  const found = asset.stage ? sentences(asset.reason)[0] : null;
  return [
    html("div", {}, title, place),
    html(
      "div",
      { class: "why" },
      (found || !troubles.length) && html("p", {}, prose(found ?? asset.reason)),
      troubles.map((text) => html("p", { class: "trouble" }, prose(text))),
    ),
    html(
      "div",
      {},
      asset.advice && html("p", { class: "advice" }, prose(sentences(asset.advice)[0])),
      facts && html("small", {}, facts),
    ),
  ];
}

byId("filter").addEventListener("input", () => showList(newest));
