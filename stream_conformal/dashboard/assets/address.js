// The address holds all that the reader has chosen: the place, the range, searches and sorts.

const PLACES = ["group", "step", "slice", "class"];
const NO_PLACE = Object.fromEntries(PLACES.map((kind) => [kind, null]));
const NO_RANGE = { from: null, to: null, hours: null };

const address = {
  get: (name) => new URLSearchParams(location.hash.slice(1)).get(name),

  /** The group, step, slice or class in view, or null for the whole engine. */
  get place() {
    const kind = PLACES.find((each) => this.get(each) != null);
    return kind ? { kind, name: this.get(kind) } : null;
  },

  /** Returns a link to the present address with these changes. Null removes a name. */
  with(changes) {
    const names = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(changes)) {
      if (value == null) names.delete(name);
      else names.set(name, value);
    }
    return `#${names.toString().replaceAll("%3A", ":")}`;
  },

  /** In a notebook's frame a bare "#" would mean the notebook, so the address is given whole. */
  go(link, how = "assign") {
    location[how](location.href.split("#")[0] + link);
  },
};

const placeLink = (kind, name) =>
  el("a", { href: address.with({ ...NO_PLACE, [kind]: name }) }, name);

function writeMoment(at, axis) {
  if (!Number.isFinite(at)) return null;
  if (axis.kind !== "dates") return `${at}`;
  return new Date(1000 * at).toJSON()?.replace(/:\d\d\.\d+Z$/, "");
}

function readMoment(text, axis) {
  if (!text) return undefined;
  const inUtc = /T[\d:.]+$/.test(text) ? `${text}Z` : text;
  const at = axis.kind === "dates" ? Date.parse(inUtc) / 1000 : +text;
  return Number.isFinite(at) ? at : undefined;
}

/** Returns the changes to the address that choose a range, widened to whole hours. */
const rangeOf = (from, to, axis) => ({
  ...NO_RANGE,
  from: writeMoment(Math.floor(from / axis.hour) * axis.hour, axis),
  to: writeMoment(Math.ceil(to / axis.hour) * axis.hour, axis),
});

/** Returns the range that the address asks for. An end that it leaves open is infinite. */
function askedRange(axis) {
  const hours = +address.get("hours");
  if (hours > 0) {
    return { from: (Math.floor(axis.now / axis.hour) + 1 - hours) * axis.hour, to: Infinity };
  }
  const from = readMoment(address.get("from"), axis) ?? -Infinity;
  const to = readMoment(address.get("to"), axis) ?? Infinity;
  return { from: Math.min(from, to), to: Math.max(from, to) };
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  address.go(link.getAttribute("href"));
});
