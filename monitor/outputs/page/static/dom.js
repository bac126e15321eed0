// Building elements. Strings always become text nodes, so a name can never be markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => [children].flat(Infinity).filter(Boolean);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The words for a verdict, each with its colour, the gravest first.
export const LOOKS = [
  "urgent",
  "alarm",
  "warning",
  "unknown",
  "partly blind",
  "watch",
  "ok",
  "learning",
  "stopped",
];

export const badge = (look, text = look) => html("span", { class: "badge", "data-look": look }, text);

const painted = new WeakMap();

// Rebuilds only when the data changed, which keeps focus, selections and playing sound.
export function paint(element, data, build = (same) => same) {
  const key = JSON.stringify([data]);
  if (painted.get(element) === key) return;
  painted.set(element, key);
  element.replaceChildren(...present(build(data)));
}

const childrenByKey = new WeakMap();

// Gives the parent one child for each key, in order. A child that stays is the same element.
export function arrange(parent, keys, create) {
  const before = childrenByKey.get(parent) ?? new Map();
  const children = new Map(keys.map((key, index) => [key, before.get(key) ?? create(index)]));
  childrenByKey.set(parent, children);
  for (const [key, child] of before) if (!children.has(key)) child.remove();
  const focused = document.activeElement;
  [...children.values()].forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
  return [...children.values()];
}

// Shows a panel's content, or else why there is none.
export function offer(panel, content, why) {
  panel.classList.toggle("empty", !content);
  paint(panel.querySelector(".absent"), why);
  return content;
}

export const words = (label) => label.replaceAll("_", " ");

export const sentences = (text) => (text ? text.replace(/\. (?=[A-Z])/g, ".\n").split("\n") : []);

// The daemon's messages mark commands with backticks.
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));

export const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
