// A sound player that can be tried again after it has failed.

import { html } from "./dom.js";

export function player(url, label) {
  const audio = html("audio", { src: url, controls: "", preload: "none", "aria-label": label });
  const again = html("button", { hidden: "" }, "It did not load. Try again");
  const failed = (has) => ([audio.hidden, again.hidden] = [has, !has]);
  audio.addEventListener("error", () => failed(true));
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
  });
  again.addEventListener("click", () => {
    failed(false);
    audio.load();
    audio.play().catch(() => {}); // the error event tells of it
  });
  return [audio, again];
}
