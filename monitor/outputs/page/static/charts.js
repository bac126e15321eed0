// Axes and lines, drawn at the size they have on the screen.

import { svg } from "./dom.js";

export function roundTicks([low, high], count) {
  const rough = (high - low) / Math.max(count, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(6)));
}

export const hertz = (hz) => (hz >= 1000 ? `${hz / 1000} kHz` : `${hz} Hz`);
export const pairs = (xs, ys) => xs.map((x, index) => [x, ys[index]]);

// `ticks` gives at most so many pairs of a value and its label.
export function axes(
  chart,
  { across, up, ticks, warp = (value) => value, top = 8, left = 38, margin = 4, upLabel = String },
) {
  const { width, height } = chart.getBoundingClientRect();
  const [right, bottom] = [width - margin, height - 20];
  const share = (value) => (warp(value) - warp(across[0])) / (warp(across[1]) - warp(across[0]));
  const x = (value) => left + share(value) * (right - left);
  const y = (value) => bottom - Math.max(0, (value - up[0]) / (up[1] - up[0])) * (bottom - top);
  chart.replaceChildren();
  const add = (...element) => chart.appendChild(svg(...element));
  for (const value of roundTicks(up, (bottom - top) / 22)) {
    add("path", { class: "grid", d: `M${left} ${y(value)}H${right}` });
    add("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, upLabel(value).replace("-", "−"));
  }
  for (const [value, label] of ticks((right - left) / 60)) {
    add("path", { class: "tick", d: `M${x(value)} ${bottom}v4` });
    const anchor = x(value) > width - 3 * label.length ? "end" : "middle";
    add("text", { class: "across", x: x(value), y: height - 3, "text-anchor": anchor }, label);
  }
  // A missing value is a gap. A lone point still shows, as the round cap of a line of no length.
  const path = (points) =>
    points
      .map(([a, b], index) => {
        if (b === null) return "";
        const point = `${x(a).toFixed(1)} ${y(b).toFixed(1)}`;
        return index && points[index - 1][1] !== null ? `L${point}` : `M${point}h0`;
      })
      .join("");
  return { add, x, y, path, left, right, top, bottom };
}

// Puts a loaded picture on a figure's canvas.
export function drawPicture(figure, { bitmap }) {
  const canvas = figure.querySelector("canvas");
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
}
