// The verdict, and what it is about. Each level has its own shape and word, besides its colour.

const CIRCLE = "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20z";
const BARS = "M5 21V11m7 10V4m7 17v-5";
const LEVELS = {
  alert: { word: "Alert", path: "M6 17v-6a6 6 0 0 1 12 0v6l2 2H4zM10.5 22h3" },
  harmed: { word: "Below target", path: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM9 9l6 6m0-6l-6 6" },
  broken: { word: "Changed", path: "M12 3l10.5 18h-21zM12 10v4.5m0 3v.1" },
  uneven: { word: "Uneven", path: BARS },
  warming_up: { word: "Warming up", path: `${CIRCLE}M12 7v5l3 2` },
  ok: { word: "Calibrated", path: `${CIRCLE}M7.5 12.5l3 3 6-6.5` },
  unwatched: { word: "Monitor off", path: `${CIRCLE}M8 12h8` },
  ranked: { word: "Compared", path: BARS },
};

const COUNTS = {
  pending: "predictions waiting for a label",
  skipped: "labels that were missing",
  expired: "predictions that expired without a label",
  stray_times: "events with a stray time",
  late_labels: "labels that came too late",
  early_labels: "labels timed before their prediction",
  waiting_labels: "labels waiting for their prediction",
  unknown_ids: "labels with an unknown id",
  out_of_order: "events out of order",
  outside_limits: "labels outside y_min and y_max",
  unmatched: "labels matched to no prediction",
};

const icon = (level) =>
  svg(
    "svg",
    { viewBox: "0 0 24 24", class: "icon", "aria-hidden": true },
    svg("path", { d: LEVELS[level].path }),
  );

const badge = (level, text = LEVELS[level].word, isPast = false) =>
  el("span", { class: `level ${isPast ? "past" : level}` }, icon(level), text);

// Seconds without a label after which the page says so, and after which a green verdict turns grey.
const [QUIET, LONG_QUIET] = [10, 300];
const lastChange = { key: null, at: 0 };

function secondsQuiet(...what) {
  const key = JSON.stringify(what);
  if (key !== lastChange.key) Object.assign(lastChange, { key, at: Date.now() });
  return (Date.now() - lastChange.at) / 1000;
}

/** Says when the last label came, since a live verdict is no fresher than that. */
function liveness({ last_label: last, labels }, quiet, axis) {
  const wait = quiet < 120 ? `${10 * Math.floor(quiet / 10)} s` : `${Math.floor(quiet / 60)} min`;
  return [
    last == null ? "now" : `as of its last label at ${moment(last, axis)}`,
    labels && quiet >= QUIET && `with no new label for at least ${wait}`,
  ];
}

function showVerdict({ data, place, history }) {
  const own = place?.kind === "group" && Object.hasOwn(data.verdicts, place.name);
  const verdict = own ? data.verdicts[place.name] : data.verdict;
  const { level, text, advice, other } = verdict;
  const quiet = report ? 0 : secondsQuiet(place?.name, verdict.labels);
  const subject = own ? "This group" : "The whole engine";
  const dates = history && capital(span(history.start, history.end, data.axis));
  const scope = report
    ? [place && subject, dates]
    : [subject, ...liveness(verdict, quiet, data.axis)];
  const [headline, ...rest] = text.split(/(?<=\.) (?=[A-Z])/);
  const lines = [[...rest, advice].join(" ").trim(), other].filter(Boolean);
  $("#verdict").className = `card ${level === "ok" && quiet >= LONG_QUIET ? "past" : level}`;
  fill(
    $("#verdict"),
    icon(level),
    el(
      "div",
      {},
      el("small", {}, present(scope).join(", ")),
      el("h1", {}, headline),
      lines.map((line) => el("p", { class: line === other && "note" }, line)),
    ),
  );
  document.title = present([
    (own || !place) && LEVELS[level].word,
    place?.name,
    $("#title").textContent,
  ]).join(" · ");

  const setting = ([name, value]) => el("span", {}, `${name} `, el("b", {}, value));
  fill($("#settings"), data.settings.map(setting));
  const counts = Object.entries(data.counts).map(
    ([name, n]) => `${COUNTS[name] ?? name.replaceAll("_", " ")}, ${count(n)}`,
  );
  note($("#counts"), counts.length && `In the whole engine, at any time: ${counts.join("; ")}.`);
}
