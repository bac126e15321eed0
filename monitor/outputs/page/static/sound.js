// The healthy sound beside the present one, to see and to hear.

import { address } from "./api.js";
import { axes, hertz } from "./charts.js";
import { comparison } from "./comparison.js";
import { byId, paint } from "./dom.js";
import { player } from "./player.js";

const TAKE_MS = 30_000;
const panel = comparison(byId("sound"), "acoustic", "spectrogram");
let take = { until: 0 };

export async function loadSound(detail, opened) {
  const next = await panel.load(detail, detail.sound?.number ?? null, opened);
  return () => {
    panel.show(next, detail.silence, "dBFS");
    renewTake();
    for (const side of ["then", "now"]) {
      const url = next[side] && address("clip", { ...next.query, side, take: take.name });
      paint(panel[side].querySelector(".player"), url, () => url && player(url, `The sound ${side}`));
      if (next[side]) drawScales(panel[side].querySelector("svg"), next[side]);
    }
  };
}

// The daemon holds both clips of a take from when one is first played, so that they share a gain.
function renewTake() {
  const players = [...byId("sound").querySelectorAll("audio")];
  if (players.some((audio) => !audio.paused)) take.until = performance.now() + TAKE_MS;
  const used = players.some((audio) => audio.played.length);
  if (!take.name || (used && performance.now() > take.until)) take = { name: Math.random(), until: 0 };
}

function drawScales(chart, { length_s: length, top_hz: top }) {
  const ticks = () => [0, 0.25, 0.5, 0.75, 1].map((share) => [share * length, `${share * length} s`]);
  axes(chart, { across: [0, length], up: [0, top], ticks, left: 46, upLabel: hertz });
}
