// Building elements. Strings always become text nodes, so a name can never be markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const badge = (state, text = state) => html("span", { class: "badge", "data-state": state }, text);

const painted = new WeakMap();

// Rebuilds only when the data changed, which keeps focus, selections and playing sound.
export function paint(element, data, build) {
  const key = JSON.stringify(data);
  if (painted.get(element) === key) return;
  painted.set(element, key);
  element.replaceChildren(...[build(data)].flat().filter(Boolean));
}

export const words = (label) => label.replaceAll("_", " ");

export const when = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
