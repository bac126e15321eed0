// Line charts, drawn at the size they have on the screen.

import { svg, words } from "./dom.js";

const LABEL_ROW = 14;
const LABEL_ROWS = 4;
const TIME_STEPS_S = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200];

function multiples(step, [low, high]) {
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

function roundTicks(span, count) {
  const rough = (span[1] - span[0]) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  return multiples([1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit, span);
}

// Ends on multiples of `step`, so that the axis does not twitch with each window.
const steady = (values, step) => [
  step * Math.floor(Math.min(...values) / step - 0.1),
  step * Math.ceil(Math.max(...values) / step + 0.1),
];

const hertz = (hz) => (hz >= 1000 ? `${hz / 1000} kHz` : `${hz} Hz`);
const pairs = (xs, ys) => xs.map((x, index) => [x, ys[index]]);

function axes(chart, { across, up, ticks, label, warp = (value) => value, top = 8 }) {
  const { width, height } = chart.getBoundingClientRect();
  const [left, right, bottom] = [34, width - 4, height - 20];
  const share = (value) => (warp(value) - warp(across[0])) / (warp(across[1]) - warp(across[0]));
  const x = (value) => left + share(value) * (right - left);
  const y = (value) => bottom - Math.max(0, (value - up[0]) / (up[1] - up[0])) * (bottom - top);
  chart.replaceChildren();
  const add = (...element) => chart.append(svg(...element));
  for (const value of roundTicks(up, (bottom - top) / 22)) {
    add("path", { class: "grid", d: `M${left} ${y(value)}H${right}` });
    add("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, `${value}`);
  }
  for (const value of ticks((right - left) / 70)) {
    const anchor = x(value) > right - 18 ? "end" : "middle";
    add("text", { x: x(value), y: height - 3, "text-anchor": anchor }, label(value));
  }
  // A lone point still shows, as the round cap of a line of no length.
  const path = (points, gap = Infinity) =>
    points
      .map(([a, b], index) => {
        const point = `${x(a).toFixed(1)} ${y(b).toFixed(1)}`;
        return index && a - points[index - 1][0] <= gap ? `L${point}` : `M${point}h0`;
      })
      .join("");
  return { add, x, y, path, left, right, top, bottom };
}

export function drawSpectrum(chart, { bands_hz: hz, levels_db: now, baseline_db: healthy }) {
  const across = [hz[0], hz.at(-1)];
  const [low, high] = steady([...now, ...(healthy ?? [])], 10);
  const ticks = (count) =>
    (count < 6 ? [100, 300, 1000, 3000] : [50, 100, 200, 500, 1000, 2000, 5000]).filter(
      (tick) => tick >= across[0] && tick <= across[1],
    );
  const up = [Math.max(low, high - 100), high];
  const { add, path } = axes(chart, { across, up, ticks, label: hertz, warp: Math.log });
  if (healthy) {
    const above = now.map((level, index) => Math.max(level, healthy[index]));
    add("path", { class: "excess", d: `${path([...pairs(hz, healthy), ...pairs(hz, above).reverse()])}Z` });
    add("path", { class: "line baseline", d: path(pairs(hz, healthy)) });
  }
  add("path", { class: "line first", d: path(pairs(hz, now)) });
}

export function drawEnvelope(chart, { envelope_hz: hz, envelope_db: db, lines_hz: lines }, faults) {
  const marks = Object.entries(lines).filter(([, at]) => at <= hz.at(-1));
  const across = [0, hz.at(-1)];
  const { add, x, path, top, bottom, right } = axes(chart, {
    across,
    up: [0, Math.max(20, steady(db, 10)[1])],
    ticks: (count) => roundTicks(across, count),
    label: hertz,
    top: Math.max(8, LABEL_ROW * Math.min(marks.length, LABEL_ROWS)),
  });
  // Labels step up towards the left, so that no line runs through one.
  let [row, next] = [0, Infinity];
  for (const [fault, at] of marks.sort((a, b) => b[1] - a[1])) {
    const name = `${words(fault)} ${at.toFixed(0)} Hz`;
    const end = x(at) + 6 * name.length + 6;
    row = end > next ? (row + 1) % LABEL_ROWS : 0;
    next = x(at);
    const level = top - 2 - LABEL_ROW * row;
    const side = end > right ? { x: x(at) - 4, "text-anchor": "end" } : { x: x(at) + 4 };
    add(
      "g",
      { class: faults.includes(fault) ? "mark named" : "mark" },
      svg("path", { d: `M${x(at)} ${level - 9}V${bottom}` }),
      svg("text", { ...side, y: level }, name),
    );
  }
  add("path", { class: "line first thin", d: path(pairs(hz, db)) });
}

function ago(seconds) {
  if (!seconds) return "now";
  const [unit, length] = [["h", 3600], ["min", 60], ["s", 1]].find(([, length]) => seconds % length === 0);
  return `−${-seconds / length} ${unit}`;
}

export function drawTrend(chart, { first = [], second = [], limit }, gap) {
  const values = [...first, ...second].map(([, value]) => value);
  const across = [Math.min(-30, first[0]?.[0] ?? 0, second[0]?.[0] ?? 0), 0];
  const up = limit ? [0, Math.max(1.5 * limit, steady(values, limit)[1])] : steady(values, 5);
  const ticks = (count) =>
    multiples(TIME_STEPS_S.find((step) => step * count >= -across[0]) ?? 86400, across);
  const { add, y, path, left, right } = axes(chart, { across, up, ticks, label: ago });
  if (limit) {
    add("path", { class: "limit", d: `M${left} ${y(limit)}H${right}` });
    add("text", { class: "limit", x: left + 4, y: y(limit) - 4 }, "limit");
  }
  add("path", { class: "line second", d: path(second, gap) });
  add("path", { class: "line first", d: path(first, gap) });
}
