// The healthy frame beside the present one, and dragging out a region in the frame's own pixels.

import { comparison } from "./comparison.js";
import { byId, paint, svg } from "./dom.js";

const LEAST_SIDE = 8; // the config refuses a smaller region
const OLD_S = 3;
const panel = comparison(byId("heat"), "thermal", "frame");
const viewer = byId("viewer");
let frame = null;
let corner = null;
let choice = null;

export async function loadHeat(detail, opened) {
  const next = await panel.load(detail, detail.frame?.number ?? null, opened);
  return () => {
    if (opened) choice = null;
    panel.show(next, detail.darkness, "°C");
    if (next.then) drawMarks(panel.then, next.then, {});
    frame = next.now && { ...next.now, age_s: detail.frame.age_s };
    byId("aim").hidden = byId("outside").hidden = !frame;
    if (frame) showRegions();
  };
}

function showRegions() {
  const { width, height, roi, reference_roi: reference, age_s: age } = frame;
  const outside = ([x, y, w, h]) => x + w > width || y + h > height;
  byId("outside").hidden = ![roi, reference].filter(Boolean).some(outside);
  drawMarks(panel.now, frame, { choice });
  const shown = choice ?? roi;
  paint(
    byId("choice"),
    choosing() && !choice ? "Drag across the bearing housing." : shown && `roi = [${shown.join(", ")}]`,
  );
  if (!viewer.matches(":hover"))
    paint(byId("pixel"), age > OLD_S ? `${age.toFixed(0)} s old` : `${width} × ${height}`);
}

function drawMarks(figure, { width, height, roi, reference_roi: reference, hot_spot: spot }, more) {
  const [box, marks] = [".viewer", "svg"].map((part) => figure.querySelector(part));
  box.style.setProperty("--shape", width / height);
  marks.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const size = (12 * width) / (box.clientWidth || width);
  const regions = { bearing: roi, reference, ...more };
  paint(marks, [regions, spot, size], () => [
    Object.entries(regions).map(([name, region]) => region && outline(name, region, size)),
    spot && svg("circle", { class: "spot", cx: spot[0] + 0.5, cy: spot[1] + 0.5, r: size / 2 }),
  ]);
}

function outline(name, [x, y, width, height], size) {
  const label = {
    x: x + size / 3,
    y: y > 1.5 * size ? y - size / 3 : y + (height < 4 * size ? height : 0) + 1.2 * size,
    "font-size": size,
  };
  return svg(
    "g",
    { class: name },
    svg("rect", { x, y, width, height }),
    name !== "choice" && svg("text", label, name),
  );
}

const choosing = () => byId("heat").classList.contains("choosing");
const clamp = (value, high) => Math.max(0, Math.min(high, value));

function pixelAt(event) {
  const box = viewer.getBoundingClientRect();
  return [
    clamp(Math.round(((event.clientX - box.left) / box.width) * frame.width), frame.width),
    clamp(Math.round(((event.clientY - box.top) / box.height) * frame.height), frame.height),
  ];
}

function track(event) {
  const [x, y] = pixelAt(event);
  paint(byId("pixel"), `x ${x}, y ${y}`);
  if (!corner) return;
  const width = Math.max(LEAST_SIDE, Math.abs(x - corner[0]));
  const height = Math.max(LEAST_SIDE, Math.abs(y - corner[1]));
  const left = clamp(Math.min(x, corner[0]), frame.width - width);
  const top = clamp(Math.min(y, corner[1]), frame.height - height);
  choice = [left, top, width, height];
  showRegions();
}

// A finger scrolls the page unless the button is pressed. A mouse can always drag.
byId("choose").addEventListener("click", () => {
  byId("choose").setAttribute("aria-pressed", byId("heat").classList.toggle("choosing"));
  showRegions();
  byId("aim").scrollIntoView({ block: "nearest" });
});
viewer.addEventListener("pointerdown", (event) => {
  if (choosing() || event.pointerType === "mouse") {
    corner = pixelAt(event);
    viewer.setPointerCapture(event.pointerId);
  }
});
viewer.addEventListener("pointermove", track);
viewer.addEventListener("lostpointercapture", () => (corner = null));
