// The panels of an asset that load by themselves, so that a slow disk never holds up the verdict.

export const reload = (panel) => panel.dispatchEvent(new Event("reload"));

// `load` gives a function that draws, which is dropped if the user has asked for something else.
export function part(panel, load) {
  let detail = null;
  let running = null;
  let due = false;

  async function run() {
    due = false;
    const own = (running = load(detail, panel.classList.contains("loading")).catch(console.warn));
    const draw = await own;
    if (running !== own) return;
    running = null;
    panel.classList.toggle("behind", !draw);
    if (!draw || !panel.clientWidth) return;
    panel.classList.remove("loading");
    draw();
    if (due) run();
  }

  panel.addEventListener("reload", run);
  return (newest, opened) => {
    [detail, due] = [newest, true];
    if (opened) panel.classList.add("loading");
    if (!panel.hidden && (opened || !running)) run();
  };
}
