// An asset's alerts, notices and actions, newest first, with their evidence.

import { getJson } from "./api.js";
import { arrange, badge, byId, html, prose } from "./dom.js";
import { reload } from "./parts.js";
import { player } from "./player.js";

const FIRST = 5;
const MORE = 25;
const RETRIES = 4;
let count = FIRST;
let loaded = null;

export async function loadTimeline({ asset, revision }, opened) {
  if (opened) count = FIRST;
  const key = JSON.stringify([asset, revision, count]);
  if (key === loaded && !opened) return () => {};
  const timeline = await getJson("timeline", { asset, count });
  return () => {
    if (!timeline) return;
    loaded = timeline.trouble ? null : key;
    const { events = [], more, trouble } = timeline;
    const empty = trouble ?? "No alerts, notices or actions so far.";
    const keys = events.length ? events.map((event) => event.id) : [empty];
    arrange(byId("timeline"), keys, (index) =>
      events.length ? article(events[index]) : html("p", { class: "absent" }, empty),
    );
    byId("older").hidden = !more;
  };
}

function article({ look, title, time, when, who, text, note, evidence }) {
  return html(
    "article",
    { "data-look": look },
    html("p", { class: "chips" }, badge(look, title), html("time", { datetime: time }, when)),
    who && html("p", {}, "by ", html("strong", {}, who), text && ` · ${text}`),
    !who && html("p", {}, prose(text)),
    note && html("blockquote", {}, note),
    evidence && files(evidence),
  );
}

function files({ sound, pictures, downloads }) {
  return html(
    "details",
    {},
    html("summary", {}, "Evidence"),
    sound && player(sound, "The sound at this alert"),
    Object.entries(pictures).map(([name, url]) => picture(url, name)),
    html(
      "p",
      { class: "downloads" },
      Object.entries(downloads).map(([name, url]) => html("a", { href: url, download: "" }, name)),
    ),
  );
}

// A picture is written just after its alert, and the quota may have taken an old one.
function picture(url, name) {
  const image = html("img", { loading: "lazy", src: url, alt: name });
  const link = html("a", { href: url, target: "_blank" }, image);
  let tries = 0;
  image.addEventListener("error", () => {
    if (++tries > RETRIES) link.replaceWith(html("p", { class: "facts" }, `${name}: not kept`));
    else setTimeout(() => (image.src = `${url}?try=${tries}`), 1000 * tries);
  });
  return link;
}

byId("older").addEventListener("click", () => {
  count += Math.max(MORE, count);
  reload(byId("events"));
});
