// What has happened: alerts, episodes of harm and the worst stretches. Alarms are listed apart.

const KINDS = {
  alert: { level: "alert", word: "Alert" },
  episode: { level: "harmed", word: "Episode" },
  stretch: { level: "harmed", word: "Bad stretch" },
};

const happeningsTable = new Table($("#happenings"), "happening", {
  title: "What happened",
  first: 4,
});
const alarmsTable = new Table($("#alarms"), "alarm", { first: 20 });

const endOf = (event) => (event.open ? Infinity : (event.end ?? event.start));
const names = (event, { kind, name }) => event.places.some(([a, b]) => a === kind && b === name);

/** Returns those in the range that name the place in view, or name none. */
function concerning(events, { place, range }) {
  const isInRange = (event) =>
    event.start == null
      ? range.isAll
      : overlaps(event.start, Math.max(endOf(event), event.start + 1e-3), range);
  const isHere = (event) =>
    !place || names(event, place) || (!event.places.length && event.kind !== "stretch");
  return events.filter((event) => isHere(event) && isInRange(event));
}

/** A link to an event's time and place. An alert or an episode gets some of what surrounds it. */
function linkTo(event, { data: { axis, whole }, place }) {
  if (event.start == null) return "Before times began";
  const period = whole.ends.findIndex((end) => end > event.start);
  const isOld = whole.ends[period] - whole.starts[period] > axis.hour;
  const length = Math.min(endOf(event), axis.now) - event.start;
  const margin = event.kind === "stretch" ? 0 : Math.max(length / 2, isOld ? axis.day : axis.hour);
  const [first, second] = event.places;
  const isOne = first && first[0] !== second?.[0];
  const where = isOne && !(place && names(event, place)) && { ...NO_PLACE, [first[0]]: first[1] };
  const range = rangeOf(event.start - margin, endOf(event) + margin, axis);
  return el(
    "a",
    { href: address.with({ ...where, ...range }) },
    capital(moment(event.start, axis)),
  );
}

function rowsOf(events) {
  const seen = new Map();
  return events.map((event) => {
    const key = JSON.stringify([event.kind, event.start, event.places[0]]);
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return { ...event, name: key + seen.get(key) };
  });
}

function showHappenings(scene) {
  const { data, range } = scene;
  // A live page leads with what is open, and a report with its worst stretches.
  const rank = ({ kind, open }) => {
    if (kind === "stretch") return report ? 0 : 5;
    return (open ? 1 : 3) + (kind === "episode");
  };
  const inOrder = (a, b) => rank(a) - rank(b) || (a.kind === "stretch" ? 0 : b.start - a.start);
  const kindOf = ({ kind, open }) => {
    const { level, word } = KINDS[kind];
    return badge(level, open ? `${word}, open` : word, !open && !report);
  };
  const said = ({ text, places }) => [
    text,
    places.length > 1 && places.map((place) => [" ", placeLink(...place)]),
  ];
  const when = { class: "when", cell: (event) => linkTo(event, scene) };

  const rows = rowsOf(concerning(data.happenings, scene).sort(inOrder));
  const older = data.n_happenings - data.happenings.length;
  happeningsTable.show(
    !data.tables.method && {
      rows,
      total: rows.length,
      columns: [{ class: "kind", cell: kindOf }, when, { class: "said", cell: said }],
      empty: `No alert or episode${range.isAll ? "" : " in this range"}.`,
      remark: older > 0 && `${count(older)} older ones are no longer listed.`,
    },
  );

  const alarms = rowsOf(concerning(data.alarms, scene));
  const unlisted = data.n_alarms - data.alarms.length;
  $("#alarms").hidden = !alarms.length;
  fill(
    $("#alarms summary"),
    `${plural(alarms.length, "routine alarm")} from the test for a change`,
  );
  alarmsTable.show({
    rows: alarms,
    columns: [data.axis.kind !== "labels" && when, { class: "said", cell: ({ text }) => text }],
    remark: unlisted > 0 && `${count(unlisted)} older ones are no longer listed.`,
  });
}
