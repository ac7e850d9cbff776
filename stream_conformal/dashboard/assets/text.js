// Elements and formats. Strings only ever become text nodes, so users' text stays text.

const $ = (selector) => document.querySelector(selector);

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Replaces the children only if they differ, which spares focus, selection and screen readers. */
function fill(parent, ...children) {
  const fresh = el("div", {}, ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

function note(element, text) {
  element.hidden = !text;
  fill(element, text);
}

const groupLink = ({ id, name }) => el("a", { href: `#${id}`, title: name }, name);

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const count = orDash((value) => value.toLocaleString("en-US"));
const percent = orDash((value) => `${(100 * value).toFixed(1)}%`);
const exactPercent = (value) => `${+(100 * value).toPrecision(6)}%`;
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits, notation });
}

/** Keeps trailing zeros, so that a column lines up. */
const aligned = (value) => (value >= 1e-4 && value < 1000 ? value.toPrecision(4) : number(value));

function dateAndTime(seconds) {
  const [, day, month, year, time] = new Date(1000 * seconds).toUTCString().split(" ");
  return `${+day} ${month} ${year}, ${time?.slice(0, 5)}`;
}

/** Spells a moment, which is a time or else the number of a label. */
function moment(at, view) {
  if (at == null) return "–";
  if (at.time == null) return `label ${count(at.label)}`;
  return view.dated ? dateAndTime(at.time) + view.zone : `time ${number(at.time, 12)}`;
}

function duration(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
