// An asset's alerts, newest first, with their evidence.

import { badge, byId, html, paint, when } from "./dom.js";

const PICTURES = { spectrum: "Spectrum and fault lines", frame: "Thermal frame" };
const RETRIES = 4;

export function showAlerts(alerts) {
  paint(byId("alerts"), alerts, () =>
    alerts.length ? alerts.map(article) : html("p", { class: "facts" }, "None lately."),
  );
}

function article(alert) {
  const { evidence } = alert;
  const title = { worsening: "worsening", test: "test", notice: "notice", storage: "state lost", sensor: `${alert.sensor} ${alert.state}` };
  const look = { test: "learning", notice: "learning", storage: "warning" };
  return html(
    "article",
    {},
    html(
      "div",
      {},
      badge(look[alert.kind] ?? alert.state, title[alert.kind]),
      html("time", { datetime: alert.time }, when(alert.time)),
      html("p", {}, alert.message),
      evidence.audio && html("audio", { src: evidence.audio, controls: "", preload: "none" }),
    ),
    Object.entries(PICTURES).map(([key, name]) => evidence[key] && picture(evidence[key], name)),
  );
}

// A picture is written just after its alert, and the quota may have taken an old one.
function picture(url, name) {
  const image = html("img", { loading: "lazy", src: url, alt: name });
  const link = html("a", { href: url, target: "_blank" }, image);
  let tries = 0;
  image.addEventListener("error", () => {
    if (++tries > RETRIES) link.replaceWith(html("small", {}, `${name}: not kept`));
    else setTimeout(() => (image.src = `${url}?try=${tries}`), 1000 * tries);
  });
  return link;
}
