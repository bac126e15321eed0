// The spectrum beside the healthy one, and the envelope spectrum with its fault lines.

import { axes, hertz, pairs, roundTicks } from "./charts.js";
import { svg, words } from "./dom.js";

const LABEL_ROW = 14;
const LETTER = 6.5; // the most that one takes on average, in pixels

// Ends on multiples of 10 dB, so that the axis does not twitch with each window.
const steady = (values) => [
  10 * Math.floor(Math.min(...values) / 10 - 0.1),
  10 * Math.ceil(Math.max(...values) / 10 + 0.1),
];

export function drawSpectrum(chart, { bands_hz: hz, levels_db: now, baseline_db: healthy }) {
  const across = [hz[0], hz.at(-1)];
  const [low, high] = steady([...now, ...(healthy ?? [])]);
  const ticks = (count) =>
    (count < 8 ? [100, 300, 1000, 3000] : [50, 100, 200, 500, 1000, 2000, 5000])
      .filter((tick) => tick >= across[0] && tick <= across[1])
      .map((tick) => [tick, hertz(tick)]);
  const { add, path } = axes(chart, { across, up: [Math.max(low, high - 100), high], ticks, warp: Math.log });
  if (healthy) {
    const above = now.map((level, index) => Math.max(level, healthy[index]));
    add("path", { class: "excess", d: `${path([...pairs(hz, healthy), ...pairs(hz, above).reverse()])}Z` });
    add("path", { class: "line baseline", d: path(pairs(hz, healthy)) });
  }
  add("path", { class: "line first", d: path(pairs(hz, now)) });
}

// Each label has a row of its own, stepping up towards the left, so that no line runs through one.
export function drawEnvelope(chart, { envelope_db: db, lines }) {
  const across = [0, db.length - 1];
  const marks = worthNaming(lines.filter((line) => line.hz <= across[1])).sort((a, b) => b.hz - a.hz);
  const top = 8 + LABEL_ROW * marks.length;
  chart.style.height = `${Math.max(200, top + 130)}px`;
  const ticks = (count) => roundTicks(across, count / 1.4).map((tick) => [tick, `${tick} Hz`]);
  const { add, x, path, bottom, right } = axes(chart, {
    across,
    up: [0, Math.max(20, steady(db)[1])],
    ticks,
    top,
  });
  marks.forEach(({ fault, bearing, hz, found }, row) => {
    const name = [`${words(fault)} ${hz.toFixed(0)} Hz`, bearing].filter(Boolean).join(", ");
    const level = top - 8 - LABEL_ROW * row;
    const side =
      x(hz) + 4 + LETTER * name.length > right && x(hz) > right / 2
        ? { x: x(hz) - 4, "text-anchor": "end" }
        : { x: x(hz) + 4 };
    const line = svg("path", { d: `M${x(hz)} ${level - 9}V${bottom}` });
    add("g", { class: found ? "mark found" : "mark" }, line, svg("text", { ...side, y: level }, name));
  });
  add("path", { class: "line first thin", d: path(db.map((level, hz) => [hz, level])) });
}

// Once a line is found, the lines of other bearings only distract.
function worthNaming(lines) {
  const bearings = lines.filter((line) => line.found).map((line) => line.bearing);
  return lines.filter((line) => !bearings.length || bearings.includes(line.bearing));
}
