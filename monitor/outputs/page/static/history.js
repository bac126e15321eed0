// Each measurement over an hour to a year, with stages, limits, alerts and work marked on it.

import { getJson } from "./api.js";
import { axes } from "./charts.js";
import { reload } from "./parts.js";
import { LOOKS, arrange, byId, html, paint, svg, words } from "./dom.js";

const RENEW_MS = 15_000;
const STRIP = 37; // the height above a chart for its marks and its band of states
const SYMBOLS = {
  alert: "M-5 -4h10L0 5Z",
  notice: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0",
  work: "M0 -6l6 6l-6 6l-6 -6Z",
};
const STAGES = { watch: "1 watch", warning: "2 plan", alarm: "3 repair", urgent: "4 urgent" };
const CURVES = ["first", "second", "third", "baseline"];
let span = null; // until someone chooses, the daemon picks one that shows the finding
let loaded = {};
let drawn = null;

export async function loadHistory({ asset, revision }, opened) {
  if (opened) span = null;
  const key = JSON.stringify([asset, revision, span]);
  const due = opened || key !== loaded.key || performance.now() > loaded.until;
  const history = due ? await getJson("history", { asset, span }) : loaded.history;
  return () => {
    if (due) loaded = { key, history, until: performance.now() + RENEW_MS };
    draw();
  };
}

function draw() {
  const { history } = loaded;
  const key = [history, byId("past").clientWidth, byId("more").open];
  if (!history || drawn?.every((part, index) => part === key[index])) return;
  drawn = key;
  for (const button of byId("spans").children)
    button.setAttribute("aria-pressed", button.dataset.span === (history.span ?? span));
  const any = history.charts?.length > 0;
  [byId("history").hidden, byId("no-history").hidden] = [!any, any];
  paint(byId("no-history"), history.trouble ?? `Nothing was measured in the last ${history.span}.`);
  if (!any) return;
  showLegend(history);
  const others = history.charts.filter((chart) => !chart.main);
  byId("more").hidden = !others.length;
  drawAll(
    byId("main-charts"),
    history.charts.filter((chart) => chart.main),
    history,
  );
  drawAll(byId("other-charts"), byId("more").open ? others : [], history);
}

function showLegend({ looks, marks, since_text: since }) {
  const entries = [
    LOOKS.filter((look) => looks.includes(look)).reverse(),
    [...new Set(marks.map((mark) => mark.symbol))],
    since,
  ];
  paint(byId("legend"), entries, ([states, symbols]) => [
    states.map((look) => html("small", { class: "key band", "data-look": look }, STAGES[look] ?? look)),
    symbols.map((name) =>
      html("small", {}, svg("svg", { viewBox: "-7 -7 14 14" }, svg("path", { d: SYMBOLS[name] })), name),
    ),
    html("small", { class: "key dot" }, "now"),
    html("small", {}, `from ${since}`),
  ]);
}

function drawAll(parent, charts, history) {
  const create = () =>
    html(
      "figure",
      {},
      html("figcaption"),
      svg("svg", { class: "chart", role: "img" }),
      html("output", { hidden: "" }),
    );
  arrange(
    parent,
    charts.map((chart) => chart.name),
    create,
  ).forEach((figure, index) => {
    const chart = charts[index];
    const [caption, drawing, output] = figure.children;
    const keys = chart.curves.map(
      ({ name }, at) => name && html("small", { class: `key ${CURVES[at % 4]}` }, words(name)),
    );
    figure.dataset.chart = chart.name;
    caption.replaceChildren(
      chart.title + (chart.unit && ` (${chart.unit})`),
      html("small", {}, chart.meaning),
      ...keys.filter(Boolean),
    );
    drawing.setAttribute("aria-label", chart.title);
    const wide = Math.max(1, (history.ticks[0]?.[1].length ?? 0) / 6);
    const ticks = (count) =>
      history.ticks.filter((_, at) => at % Math.ceil((history.ticks.length * wide) / count) === 0);
    const up = range(chart);
    const frame = axes(drawing, { across: [history.since, history.until], up, ticks, top: STRIP });
    const middles = history.times.map((time, at) => (time + history.ends[at]) / 2);
    drawStates(frame, history);
    drawLimits(
      frame,
      chart.limits.filter((limit) => limit.value <= up[1]),
      chart.unit,
    );
    drawMarks(frame, history.marks);
    chart.curves.forEach(({ means }, at) =>
      frame.add("path", { class: `line ${CURVES[at % 4]}`, d: frame.path(points(history, middles, means)) }),
    );
    if (Number.isFinite(chart.now))
      frame.add("circle", { class: "latest", cx: frame.right, cy: frame.y(chart.now), r: 4 });
    followPointer(drawing, output, frame, middles, chart, history);
  });
}

// Each stretch of a curve reaches the edges of its first and its last interval.
const points = ({ times, ends }, middles, means) =>
  means.flatMap((mean, index) => {
    const [first, last] = [-1, 1].map((step) => (means[index + step] ?? null) === null);
    const places = [first && times[index], middles[index], last && ends[index]];
    return places.filter(Boolean).map((time) => [time, mean]);
  });

// Up to the next limit, and to further ones unless they would flatten the curve.
function range({ curves, limits, digits, now = null }) {
  const values = [...curves.flatMap((curve) => curve.means), now].filter((value) => value !== null);
  const marked = limits.map((limit) => limit.value);
  const [low, top] = [Math.min(...values, ...marked), Math.max(...values)];
  const next = marked.find((value) => value > top) ?? top;
  const high = Math.max(next, ...marked.filter((value) => value - low <= 1.6 * (next - low)));
  const pad = Math.max(0.12 * (high - low), 5 * 10 ** -digits);
  return [low >= 0 ? Math.max(0, low - pad) : low - pad, high + pad];
}

function drawStates({ add, x, top, bottom }, { times, ends, looks }) {
  let first = 0;
  looks.forEach((look, index) => {
    if (look === looks[index + 1]) return;
    const place = {
      x: x(times[first]),
      width: Math.max(1, x(ends[index]) - x(times[first])),
      "data-look": look,
    };
    if (look) add("rect", { ...place, class: "state", y: top - 9, height: 5 });
    if (look) add("rect", { ...place, class: "tint", y: top - 4, height: bottom - top + 4 });
    first = index + 1;
  });
}

// A label that would cover the one before it moves to the right.
function drawLimits({ add, y, left, right }, limits, unit) {
  for (const { value, look } of limits)
    add("path", { class: "limit", "data-look": look, d: `M${left} ${y(value)}H${right}` });
  let last = { level: Infinity, end: 0 };
  for (const { value, look } of limits) {
    const start = last.level - y(value) < 13 ? last.end + 8 : left + 4;
    const label = `${look} ${value} ${unit.includes(" ") ? "" : unit}`.trim();
    const text = add("text", { class: "limit", "data-look": look, x: start, y: y(value) - 3 }, label);
    last = { level: y(value), end: start + text.getComputedTextLength() };
  }
}

// Work has a row of its own above the alerts, and is named where there is room.
function drawMarks({ add, x, top, bottom }, marks) {
  for (const { time, symbol, look, title } of marks) {
    const level = top - (symbol === "work" ? 29 : 16);
    const mark = add("g", {
      class: `event ${symbol}`,
      "data-look": look,
      transform: `translate(${x(time)} ${level})`,
    });
    mark.append(svg("path", { d: SYMBOLS[symbol] }));
    if (symbol !== "work") continue;
    mark.prepend(svg("path", { class: "stem", d: `M0 0V${bottom - level}` }));
    const label = mark.appendChild(svg("text", { x: -9, y: 4, "text-anchor": "end" }, title));
    const start = x(time) - 16 - label.getComputedTextLength();
    const crowded = marks.some(
      (other) => other.symbol === "work" && other.time < time && x(other.time) > start,
    );
    if (crowded || start < -8) label.remove();
  }
}

function followPointer(
  drawing,
  output,
  { add, x, top, bottom, right },
  middles,
  chart,
  { labels, looks, marks },
) {
  const cursor = add("path", { class: "cursor" });
  const hide = () => {
    cursor.removeAttribute("d");
    output.hidden = true;
  };
  hide();
  drawing.onpointercancel = hide;
  drawing.onpointerleave = (event) => event.pointerType === "mouse" && hide();
  drawing.onpointerdown = drawing.onpointermove = (event) => {
    const at = event.clientX - drawing.getBoundingClientRect().left;
    const distances = middles.map((time) => Math.abs(x(time) - at));
    const index = distances.indexOf(Math.min(...distances));
    const place = x(middles[index]);
    cursor.setAttribute("d", `M${place} ${top}V${bottom}`);
    const near = marks.filter((mark) => Math.abs(x(mark.time) - at) < 6).slice(0, 3);
    const state = STAGES[looks[index]] ?? looks[index] ?? "not watched";
    paint(
      output,
      [labels[index], ...reading(chart, index), state, ...near.map((mark) => mark.text)].join("\n"),
    );
    const sides = place < right / 2 ? [`${place + 12}px`, "auto"] : ["auto", `${right - place + 12}px`];
    [output.style.left, output.style.right] = sides;
    output.hidden = false;
  };
}

const reading = ({ curves, title, unit, digits }, index) =>
  curves
    .filter(({ means }) => means[index] !== null)
    .map(({ name, means }) => `${words(name) || title} ${means[index].toFixed(digits)} ${unit}`);

for (const button of byId("spans").children) {
  button.addEventListener("click", () => {
    span = button.dataset.span;
    reload(byId("past"));
  });
}
byId("more").addEventListener("toggle", draw);
addEventListener("resize", () => byId("past").clientWidth && draw());
