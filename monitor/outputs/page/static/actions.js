// What a named operator can do: acknowledge, mute, accept and log work.

import { keepToken, post, refreshNow } from "./api.js";
import { byId, paint, prose } from "./dom.js";

const dialog = byId("action");
const form = dialog.querySelector("form");
let operator = null;
let current = null; // the asset on the screen
let chosen = null; // the command and the asset that the dialog was opened for

export function showOperator(overview) {
  operator = overview.operator;
  byId("actions").hidden = !overview.allows_actions;
  byId("operator").hidden = !operator;
  paint(byId("operator-name"), operator);
  if (dialog.open) showFields();
}

export function showActions(asset) {
  current = asset;
  const offered = {
    ack: asset.stage >= 2 && !asset.acknowledged_by,
    log: true,
    mute: !asset.muted_until,
    unmute: asset.muted_until,
    accept: asset.stage >= 1,
  };
  for (const button of byId("actions").children) {
    if (!offered[button.dataset.command] && button === document.activeElement)
      document.querySelector("h1").focus();
    button.hidden = !offered[button.dataset.command];
  }
}

// A disabled field is neither required nor sent.
function showFields() {
  const { command, faults } = chosen;
  const wanted = {
    [command]: true,
    force: command === "accept" && faults.length > 0,
    found: command === "log" && ["inspected", "replaced"].includes(form.elements.work.value),
    "sign-in": !operator,
  };
  for (const part of form.querySelectorAll("[data-for]"))
    part.hidden = part.disabled = !wanted[part.dataset.for];
  paint(byId("acting-as"), operator && `as ${operator}`);
}

function open(button) {
  chosen = { command: button.dataset.command, asset: current.asset, faults: current.faults };
  form.reset();
  paint(byId("action-title"), `${button.textContent}: ${current.asset}`);
  paint(byId("confirm"), button.textContent);
  byId("refusal").hidden = true;
  showFields();
  dialog.showModal();
}

async function submit() {
  const { who, password, force, duration_s, ...texts } = Object.fromEntries(new FormData(form));
  if (password) keepToken((await post("sign-in", { name: who, password })).token);
  const given = Object.fromEntries(Object.entries(texts).filter(([, text]) => text.trim()));
  const { command, asset } = chosen;
  await post("action", {
    command,
    asset,
    ...given,
    force: Boolean(force),
    duration_s: duration_s && Number(duration_s),
  });
  form.reset();
  dialog.close();
}

function refuse(error) {
  const text = error.status
    ? error.message
    : "The monitor did not answer. Look at the timeline before you try again.";
  paint(byId("refusal"), text, prose);
  byId("refusal").hidden = false;
}

for (const button of byId("actions").children) button.addEventListener("click", () => open(button));
form.addEventListener("change", showFields);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  byId("confirm").disabled = true;
  await submit().catch(refuse);
  byId("confirm").disabled = false;
  refreshNow();
});
byId("cancel").addEventListener("click", () => dialog.close());
byId("sign-out").addEventListener("click", async () => {
  await post("sign-out").catch(console.warn);
  keepToken("");
  refreshNow();
});
