// One asset: its verdict, readings, pictures and trends.

import { showAlerts } from "./alerts.js";
import { getPicture } from "./api.js";
import { loadFrame, showRegions } from "./camera.js";
import { drawEnvelope, drawSpectrum, drawTrend } from "./charts.js";
import { badge, byId, html, paint, when } from "./dom.js";

const SENSES = { acoustic: "Sound", thermal: "Heat" };

export async function loadPictures(detail) {
  await Promise.all([
    detail.sound && getPicture("spectrogram", detail.asset, byId("spectrogram")),
    detail.frame && loadFrame(detail),
  ]);
}

export function showDetail(detail) {
  const { sound, spectrum, frame, trend } = detail;
  byId("detail").classList.toggle("deaf", !("acoustic" in detail.sensors));
  byId("detail").classList.toggle("blind", !("thermal" in detail.sensors));
  paint(byId("summary"), { ...detail, ...UNUSED_IN_SUMMARY }, summary);
  paint(byId("readings"), readings(detail.readings), (tiles) =>
    tiles.map(([name, value, note]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, value, note && html("small", {}, note))),
    ),
  );

  panel("camera", frame, () => showRegions(frame));
  panel("sound", sound, () => {
    byId("sound-length").textContent = `the last ${sound.length_s} s`;
    paint(byId("sound-axis"), sound.top_hz, (top) =>
      [1, 0.5, 0].map((share) => html("span", {}, `${(share * top) / 1000} kHz`)),
    );
  });
  panel("spectrum", spectrum, (chart) => drawSpectrum(chart, spectrum));
  panel("envelope", spectrum?.envelope_hz.length, (chart) => {
    const marked = Object.keys(spectrum.lines_hz).length;
    byId("envelope-note").textContent = marked ? "dB above the floor" : "fault lines need rpm and bearing";
    drawEnvelope(chart, spectrum, detail.faults);
  });
  const trends = {
    anomaly: { first: trend.series.acoustic_anomaly, second: trend.series.thermal_anomaly, limit: 1 },
    level: { first: trend.series.acoustic_level_dbfs },
    heat: { second: trend.series.thermal_hot_spot_c },
  };
  for (const [id, curves] of Object.entries(trends)) {
    panel(id, curves.first ?? curves.second, (chart) => drawTrend(chart, curves, trend.gap_s));
  }
  showAlerts(detail.alerts);
}

const UNUSED_IN_SUMMARY = Object.fromEntries(
  ["time", "readings", "sound", "spectrum", "frame", "trend", "alerts"].map((key) => [key, null]),
);

function panel(id, present, draw) {
  byId(id).classList.toggle("empty", !present);
  if (present) draw(byId(id).querySelector(".chart"));
}

const sentences = (text) => (text ? text.replace(/\. (?=[A-Z])/g, ".\n").split("\n") : []);

function summary(asset) {
  const facts = [
    asset.location,
    asset.stage && `stage ${asset.stage} of 4`,
    asset.since && `${asset.state} since ${when(asset.since)}`,
    asset.acknowledged_by && `acknowledged by ${asset.acknowledged_by}`,
    asset.muted_until && `muted until ${when(asset.muted_until)}`,
  ];
  const sensors = Object.entries(asset.sensors).map(([sensor, health]) => {
    const reason = health === "stale" ? "no fresh reading" : asset.sensor_reasons[sensor];
    return badge(health, `${sensor} ${health}${health !== "ok" && reason ? `: ${reason}` : ""}`);
  });
  const baselines = Object.entries(asset.baselines);
  const learning = baselines
    .filter(([, { progress }]) => progress < 1)
    .map(([sensor, { progress }]) => badge("learning", `${sensor} baseline ${Math.floor(100 * progress)}%`));
  const link =
    /^https?:\/\//i.test(asset.link) && html("a", { href: asset.link, rel: "noreferrer" }, "Instructions");
  return html(
    "div",
    { "data-state": asset.state },
    html("h1", {}, html("span", {}, asset.asset), badge(asset.state)),
    html("p", { class: "facts" }, facts.filter(Boolean).join(" · ")),
    html("ul", { class: "reason" }, sentences(asset.reason).map((text) => html("li", {}, text))),
    baselines.flatMap(([, { notes }]) => notes.map((note) => html("p", { class: "note" }, note))),
    html("p", { class: "chips" }, sensors, learning, link),
  );
}

const readings = (bySensor) =>
  Object.entries(bySensor).flatMap(([sensor, rows]) =>
    rows.map(([title, value, unit]) => [`${SENSES[sensor]}: ${title}`, value, unit]),
  );
