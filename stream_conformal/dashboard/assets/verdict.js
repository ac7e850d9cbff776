// The verdict: whether, since when, and for which groups. Each level has its own shape and word.

const CIRCLE = "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20z";
const LEVELS = {
  alert: { word: "Alert", path: "M6 17v-6a6 6 0 0 1 12 0v6l2 2H4zM10.5 22h3" },
  harmed: { word: "Below target", path: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM9 9l6 6m0-6l-6 6" },
  broken: { word: "Changed", path: "M12 3l10.5 18h-21zM12 10v4.5m0 3v.1" },
  uneven: { word: "Uneven", path: "M5 21V11m7 10V4m7 17v-5" },
  warming_up: { word: "Warming up", path: `${CIRCLE}M12 7v5l3 2` },
  ok: { word: "Calibrated", path: `${CIRCLE}M7.5 12.5l3 3 6-6.5` },
  unwatched: { word: "Monitor off", path: `${CIRCLE}M8 12h8` },
  unknown: { word: "Unknown", path: `${CIRCLE}M8 12h8` },
};
const MOST_CHIPS = 8;

function icon(level) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [svg, path] = [make("svg"), make("path")];
  path.setAttribute("d", LEVELS[level].path);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.append(path);
  return svg;
}

const badge = (level, text = LEVELS[level].word) =>
  el("span", { className: `level ${level}` }, icon(level), text);

/** Says what an alarm found, and where if the view has several groups. */
function finding(alarm, view) {
  const where = alarm.group && view.name == null ? [" in group ", groupLink(alarm.group)] : [];
  return [capital(alarm.finding), ...where, alarm.label && ` for class ${alarm.label}`];
}

function chips(groups) {
  const troubled = groups.filter(({ level }) => ["alert", "harmed", "broken"].includes(level));
  if (!troubled.length) return null;
  const links = troubled.slice(0, MOST_CHIPS).map(({ id, name, level }) => {
    const title = `${name}: ${LEVELS[level].word}`;
    return el("a", { href: `#${id}`, className: `card level ${level}`, title }, icon(level), name);
  });
  const more = troubled.length - links.length;
  return el(
    "div",
    { className: "chips" },
    links,
    more && el("small", {}, `and ${count(more)} more`),
  );
}

function explanation(view) {
  // Without times, a group counts its own labels.
  const its = view.name == null && view.cause?.group && view.since.time == null ? "its " : "";
  const since = el("strong", {}, `from about ${its}${moment(view.since, view)}`);
  const what = view.cause ? finding(view.cause, view) : "This has been so";
  return el("p", {}, what, ", ", since, ".");
}

/** A report's log has ended, so its period leads. A live page leads with the present. */
const leading = (view) => (report && view.period) || view;

function showVerdict(view, groups) {
  const members = view.name == null ? groups : [];
  const warming = members.filter(({ level }) => level === "warming_up").length;
  const { level, verdict, advice } = leading(view);
  const isPast = leading(view) !== view;
  const other = isPast ? `At the end: ${view.verdict}` : `So far: ${view.period?.verdict}`;
  const [headline, ...rest] = verdict.split(/(?<=\.) (?=[A-Z])/);
  const detail = [...rest, advice].join(" ").trim();
  const lines = [
    el("h1", {}, headline),
    detail && el("p", {}, detail),
    view.period && view.labels && el("p", {}, other),
    !isPast && view.since && explanation(view),
    !isPast && chips(members),
    view.level === "ok" && warming && el("p", {}, `Still warming up: ${plural(warming, "group")}.`),
  ];
  $("#verdict").className = `card ${level}`;
  fill($("#verdict"), icon(level), el("div", {}, lines));
}
