// One asset: the verdict and what to do, then its history, its timeline and the present.

import { showActions } from "./actions.js";
import { loadHeat } from "./camera.js";
import { badge, byId, html, offer, paint, prose, sentences } from "./dom.js";
import { loadHistory } from "./history.js";
import { growth, remarks } from "./list.js";
import { part } from "./parts.js";
import { loadSound } from "./sound.js";
import { drawEnvelope, drawSpectrum } from "./spectra.js";
import { loadTimeline } from "./timeline.js";

const SENSES = { acoustic: "Sound", thermal: "Heat" };

const PARTS = Object.entries({
  past: loadHistory,
  events: loadTimeline,
  sound: loadSound,
  heat: loadHeat,
}).map(([id, load]) => part(byId(id), load));

export function showAsset(detail, opened) {
  for (const panel of document.querySelectorAll("[data-sensor]"))
    panel.hidden = !(panel.dataset.sensor in detail.baselines);
  showVerdict(detail);
  showActions(detail);
  showReadings(detail);
  for (const renew of PARTS) renew(detail, opened);
}

function showVerdict(asset) {
  byId("summary").dataset.look = asset.look;
  paint(document.querySelector("h1"), [asset.asset, asset.look, asset.label], ([name, ...state]) => [
    html("span", {}, name),
    badge(...state),
  ]);
  const [first, ...steps] = sentences(asset.advice);
  const place = [asset.location, asset.position && `bearing: ${asset.position}`].filter(Boolean).join(" · ");
  paint(byId("verdict"), [place, asset.advice, asset.link], () => [
    place && html("p", { class: "facts" }, place),
    first && html("p", { class: "advice" }, prose(first)),
    steps.length && html("p", {}, prose(steps.join(" "))),
    asset.link && html("p", {}, instructions(asset.link)),
  ]);
  const since =
    asset.since_text && `${asset.stage ? "first found" : `${asset.state} since`} ${asset.since_text}`;
  const facts = [since, growth(asset), ...remarks(asset)].filter(Boolean).join(" · ");
  const notes = Object.values(asset.baselines).flatMap((baseline) => baseline.notes);
  const chips = [
    ...asset.sensor_notes.map(({ brief, trouble }) => [trouble ? "unknown" : "sensor", brief]),
    ...Object.entries(asset.baselines)
      .filter(([, { progress }]) => progress < 1 && asset.state !== "learning")
      .map(([sensor, { progress }]) => [
        "learning",
        `${SENSES[sensor]}: ${Math.floor(100 * progress)}% learned`,
      ]),
  ];
  paint(byId("condition"), [asset.reason, facts, notes, chips], () => [
    html(
      "ul",
      { class: "reason" },
      sentences(asset.reason).map((text) => html("li", {}, prose(text))),
    ),
    notes.map((note) => html("p", { class: "note" }, "While learning: ", prose(note))),
    html("p", { class: "facts" }, facts),
    html(
      "p",
      { class: "chips" },
      chips.map((chip) => badge(...chip)),
    ),
  ]);
}

// A path or a document's number is for reading. Only the web's addresses are links.
const instructions = (link) =>
  /^https?:\/\//i.test(link)
    ? html("a", { href: link, rel: "noreferrer", target: "_blank" }, "Instructions")
    : ["See ", html("code", {}, link)];

function showReadings({ readings, rpm, spectrum, silence }) {
  const tiles = Object.entries(readings).flatMap(([sensor, rows]) =>
    rows.map(([title, ...value]) => [`${SENSES[sensor]}: ${title}`, ...value]),
  );
  if (rpm) tiles.push(["Speed", rpm.toFixed(0), "rpm"]);
  paint(byId("readings"), tiles, () =>
    tiles.map(([name, value, unit]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, value, html("small", {}, unit))),
    ),
  );
  if (offer(byId("spectrum"), spectrum, silence))
    drawSpectrum(byId("spectrum").querySelector("svg"), spectrum);
  const enveloped = spectrum?.envelope_db.length;
  byId("no-lines").hidden = !enveloped || spectrum.lines.length > 0;
  if (
    offer(byId("envelope"), enveloped, spectrum ? "This needs some seconds of the running machine." : silence)
  ) {
    drawEnvelope(byId("envelope").querySelector("svg"), spectrum);
  }
}

for (const button of document.querySelectorAll("[data-jump]")) {
  button.addEventListener("click", () => byId(button.dataset.jump).scrollIntoView());
}
