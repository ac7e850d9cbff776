// Building and updating elements. Strings only ever become text nodes, so users' text stays text.

const $ = (selector, parent = document) => parent.querySelector(selector);
const present = (children) => children.flat(Infinity).filter(Boolean);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const el = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Makes `old` like `fresh` if it can, and returns whichever of them is to stay. */
function patch(old, fresh) {
  if (old?.nodeName !== fresh.nodeName) return fresh;
  if (old.isEqualNode(fresh)) return old;
  if (old.nodeType === Node.TEXT_NODE) return Object.assign(old, { data: fresh.data });
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  fill(old, [...fresh.childNodes]);
  return old;
}

/**
 * Gives `parent` these children by changing those that it has, matched by `data-key` or by place.
 * The one with the focus is never moved, so updates take no focus and swallow no click.
 */
function fill(parent, ...children) {
  const olds = [...parent.childNodes];
  const byKey = new Map(olds.map((old, place) => [old.dataset?.key ?? place, old]));
  const nodes = [...el("div", {}, children).childNodes].map((fresh, place) =>
    patch(byKey.get(fresh.dataset?.key ?? place), fresh),
  );
  if (nodes.length === olds.length && nodes.every((node, place) => node === olds[place])) return;
  const focused = nodes.findIndex((node) => node.contains(document.activeElement));
  if (focused < 0) return parent.replaceChildren(...nodes);
  olds.filter((old) => old !== nodes[focused]).forEach((old) => old.remove());
  nodes[focused].before(...nodes.slice(0, focused));
  nodes[focused].after(...nodes.slice(focused + 1));
}

function note(element, text) {
  element.hidden = !text;
  fill(element, text);
}

const isPrinting = () => document.documentElement.classList.contains("printing");
