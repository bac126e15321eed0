// A panel that shows an earlier clip or frame beside the present one, on one scale.

import { getJson, getPicture } from "./api.js";
import { drawPicture } from "./charts.js";
import { html, offer, paint } from "./dom.js";
import { reload } from "./parts.js";

const RENEW_MS = 30_000;

export function comparison(panel, sensor, what) {
  const [then, now, select] = [".then", ".now", "select"].map((part) => panel.querySelector(part));
  let chosen = null; // until someone chooses, the healthy one
  let last = {};
  select.addEventListener("change", () => {
    chosen = select.value;
    reload(panel);
  });

  // `live` is null while nothing arrives, and otherwise changes with each new picture.
  async function load({ asset, revision }, live, opened) {
    if (opened) chosen = null;
    const next = opened ? {} : { ...last };
    if (next.revision !== revision || performance.now() > next.until) {
      const kept = (await getJson("kept", { asset, sensor })) ?? { entries: [] };
      Object.assign(next, { kept, revision, until: performance.now() + RENEW_MS });
    }
    const { entries, healthy } = next.kept;
    const entry = entries.find(({ name }) => name === chosen) ?? entries.find(({ name }) => name === healthy);
    const query = { asset, beside: entry?.name };
    const changed = next.entry?.name !== entry?.name;
    if (changed || next.live !== live) next.now = live === null ? null : await getPicture(what, query);
    if (changed || (next.then && next.now && `${next.then.span}` !== `${next.now.span}`)) {
      next.then = entry && (await getPicture(what, { ...query, side: "then" }));
    }
    return Object.assign(next, { entry, live, query });
  }

  function show(next, whyNotNow, unit) {
    const { entries, absent } = next.kept;
    select.hidden = entries.length < (next.entry ? 2 : 1);
    paint(select, entries, () => entries.map(({ name, label }) => html("option", { value: name }, label)));
    if (select.value !== next.entry?.name) select.value = next.entry?.name;
    paint(then.firstElementChild, next.entry?.label ?? "Healthy");
    if (offer(then, next.then, next.entry ? "It is no longer kept." : absent) && next.then !== last.then)
      drawPicture(then, next.then);
    if (offer(now, next.now, whyNotNow) && next.now !== last.now) drawPicture(now, next.now);
    const span = (next.now ?? next.then)?.span;
    panel.querySelector(".scale").hidden = !span;
    panel.querySelector("h2 small").hidden = !(next.then?.span && next.now?.span);
    panel
      .querySelectorAll(".scale span")
      .forEach((end, index) => paint(end, `${span?.[index]} ${unit}`.replace("-", "−")));
    last = next;
  }

  return { then, now, load, show };
}
