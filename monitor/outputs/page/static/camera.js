// The live frame with its regions, and dragging out a new region in the frame's own pixels.

import { getPicture } from "./api.js";
import { byId, paint, svg } from "./dom.js";

const LEAST_SIDE = 8; // the config refuses a smaller region
const viewer = byId("viewer");
let frame = null;
let loaded = {};
let corner = null;
let choice = null;

export async function loadFrame({ asset, frame: { number } }) {
  if (loaded.asset === asset && loaded.number === number) return;
  if (loaded.asset !== asset) choice = null;
  const headers = await getPicture("frame", asset, byId("frame"));
  loaded = { asset, number };
  const span = headers?.get("X-Span-Celsius")?.split(" ");
  byId("scale").hidden = !span;
  byId("scale").querySelectorAll("span").forEach((end, index) => (end.textContent = `${span?.[index]} °C`));
}

export function showRegions(newest) {
  frame = newest;
  const { width, height, roi, reference_roi: reference } = frame;
  const outside = ([x, y, w, h]) => x + w > width || y + h > height;
  byId("outside").hidden = ![roi, reference].filter(Boolean).some(outside);
  byId("regions").setAttribute("viewBox", `0 0 ${width} ${height}`);
  const size = (12 * width) / (viewer.clientWidth || width);
  paint(byId("regions"), { bearing: roi, reference, choice, size }, ({ size, ...regions }) =>
    Object.entries(regions).map(([name, region]) => region && outline(name, region, size)),
  );
  const shown = choice ?? roi;
  const hint = choosing() && !choice ? "Drag across the bearing housing." : shown && `roi = [${shown.join(", ")}]`;
  paint(byId("choice"), hint, () => hint);
  if (!viewer.matches(":hover")) byId("pixel").textContent = `${width} × ${height}`;
}

function outline(name, [x, y, width, height], size) {
  const label = { x: x + size / 3, y: y > 1.5 * size ? y - size / 3 : y + 1.2 * size, "font-size": size };
  return svg("g", { class: name }, svg("rect", { x, y, width, height }), name !== "choice" && svg("text", label, name));
}

const choosing = () => viewer.classList.contains("choosing");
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
  byId("pixel").textContent = `x ${x}, y ${y}`;
  if (!corner) return;
  const width = Math.max(LEAST_SIDE, Math.abs(x - corner[0]));
  const height = Math.max(LEAST_SIDE, Math.abs(y - corner[1]));
  const left = clamp(Math.min(x, corner[0]), frame.width - width);
  const top = clamp(Math.min(y, corner[1]), frame.height - height);
  choice = [left, top, width, height];
  showRegions(frame);
}

// A finger scrolls the page unless the button is pressed. A mouse can always drag.
byId("choose").addEventListener("click", () => {
  byId("choose").setAttribute("aria-pressed", viewer.classList.toggle("choosing"));
  choice = null;
  showRegions(frame);
});
viewer.addEventListener("pointerdown", (event) => {
  if (choosing() || event.pointerType === "mouse") {
    corner = pixelAt(event);
    viewer.setPointerCapture(event.pointerId);
  }
});
viewer.addEventListener("pointermove", track);
viewer.addEventListener("lostpointercapture", () => (corner = null));
