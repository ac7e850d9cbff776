// Where it fails: coverage by method, level, class, group, step and slice, each against chance.

const TABLES = {
  method: { title: "Methods", member: "Method" },
  level: { title: "Levels", member: "Stated" },
  class: { title: "Classes", member: "True class", findLabel: "Find a class" },
  group: { title: "Groups", member: "Group", findLabel: "Find a group" },
  step: { title: "Steps ahead", member: "Steps" },
  slice: { title: "Slices", member: "Slice", findLabel: "Find a slice" },
  confidence: { title: "Calibration of the likeliest class", member: "Its probability" },
};
const tables = Object.entries(TABLES).map(([kind, words]) => [
  kind,
  new Table($("#tables"), kind, words),
]);

/** Draws a coverage as a dot, on the range that chance allows, with a tick at its target. */
function gauge({ coverage, target, chance: [low, high], isRed }, floor) {
  if (!(coverage >= 0)) return "";
  const at = (share) => 4 + (92 * (Math.max(share, floor) - floor)) / (1 - floor);
  return svg(
    "svg",
    { class: "gauge", "aria-hidden": true },
    svg("rect", { class: "track", x: "4%", width: "92%", y: 6.5, height: 1 }),
    svg("rect", {
      class: "chance",
      x: `${at(low)}%`,
      width: `${at(high) - at(low)}%`,
      y: 2,
      height: 10,
    }),
    svg("rect", { class: "target", x: `${at(target)}%`, width: 1, height: 14 }),
    svg("circle", { class: isRed && "low", cx: `${at(coverage)}%`, cy: 7, r: 3.5 }),
  );
}

function columnsOf(kind, rows, { data }, troubles) {
  const figure = (id, title, key, format, more = "") => ({
    id,
    title,
    key,
    class: `number ${more}`,
    cell: (row) => format(key(row)),
  });
  const name = (row) => [
    PLACES.includes(kind) ? placeLink(kind, row.name) : row.name,
    troubles.has(row.name) && [" ", badge(troubles.get(row.name))],
  ];
  const observed = (row) => el("span", { class: row.isRed && "low" }, percent(row.coverage));
  const isCalibration = kind === "confidence";
  const floor =
    isCalibration || rows.some((row) => Math.min(row.coverage, row.target) <= 0.5) ? 0 : 0.5;
  const isMaterial = rows.some((row) => row.unbounded >= row.labels / 10);
  const targets = new Set(rows.map((row) => row.target.toFixed(3)));
  const hasWidths = data.tables[kind].rows.total_width;
  return [
    { id: "name", title: TABLES[kind].member, class: "name", key: (row) => row.name, cell: name },
    isCalibration && figure("stated", "Mean stated", (row) => row.target, percent),
    {
      ...figure("coverage", isCalibration ? "Came true" : "Coverage", (row) => row.coverage),
      cell: observed,
    },
    kind === "class" &&
      targets.size > 1 &&
      figure("target", "Target", (row) => row.target, orDash(targetPercent)),
    { title: `${exactPercent(floor)} to 100%`, class: "wide", cell: (row) => gauge(row, floor) },
    {
      title: "By chance",
      class: "number",
      cell: (row) => (row.labels ? percents(row.chance) : "–"),
    },
    figure("labels", "Labels", (row) => row.labels, count),
    hasWidths && figure("width", widthName(data), (row) => row.width, aligned, "wide"),
    kind === "method" &&
      !data.classifies &&
      figure("score", "Interval score", (row) => row.score, aligned),
    rows.some((row) => row.unbounded) &&
      figure(
        "unbounded",
        data.classifies ? "Open" : "Unbounded",
        (row) => row.unbounded / row.labels,
        percent,
        isMaterial ? "" : "wide",
      ),
  ];
}

/** Returns the level of each member that is in trouble now, if the range reaches the present. */
function troublesIn(kind, { data, range }) {
  if (report || range.to <= data.axis.now) return new Map();
  const open = (wanted) => data.happenings.filter((each) => each.open && each.kind === wanted);
  const named = (events) =>
    events.flatMap(({ places }) => places).filter(([each]) => each === kind);
  const at =
    (level) =>
    ([, name]) => [name, level];
  const [harmed, alerted] = [named(open("episode")), named(open("alert"))];
  return new Map([
    ...(data.tables[kind].troubles ?? []),
    ...harmed.map(at("harmed")),
    ...alerted.map(at("alert")),
  ]);
}

/** Says so if a table is not for the same labels as the tiles. */
function remarkOn(table, { members, start, end }, { data, range, total }) {
  const listed = range.isAll
    ? members.length
    : Math.min(members.length, table.detailed ?? Infinity);
  if (listed < table.total)
    return `Only the worst ${count(listed)} are kept${range.isAll ? "" : " by period"}.`;
  const sums = new Map();
  for (const { place, labels } of members) {
    const column = table.columns?.[place];
    sums.set(column, (sums.get(column) ?? 0) + labels);
  }
  const labels = Math.max(...sums.values());
  if (labels === total.labels || !labels || data.tables.method) return "";
  if (table === data.tables.level) return "";
  return `These figures are for ${plural(labels, "label")}, ${span(start, end, data.axis)}.`;
}

/** The engine's own level, or each that it has had in the range. */
function firstLevels({ data, range }) {
  return byTarget(periodsIn(data.whole, 0, range)).map(([name, periods]) => {
    const isFurtherToo = data.tables.level.names.includes(name);
    const first = new Figures({
      name: isFurtherToo ? `${name}, as alpha` : name,
      table: data.whole,
    });
    return periods.reduce((sum, period) => sum.add(period), first);
  });
}

function contentOf(kind, scene, isSought) {
  const { data, range } = scene;
  const table = data.tables[kind];
  const totals = totalsIn(table, range);
  const troubles = troublesIn(kind, scene);
  let rows = totals.members.filter(({ name, labels }) => labels || isSought || troubles.has(name));
  if (kind === "level") rows = sorted([...rows, ...firstLevels(scene)], (row) => row.target, 1);
  for (const row of rows) {
    if (kind === "confidence") row.allowed = row.labels - row.total_stated;
    row.chance = byChance(row, row.table ?? table, data.chance_labels);
    row.isRed = row.isLow(row.chance, data);
  }
  if (PLACES.includes(kind)) {
    const urgency = (row) => ["harmed", "alert"].indexOf(troubles.get(row.name)) + row.isRed / 2;
    rows = sorted(rows, (row) => row.shortfall(row.chance), -1);
    rows = sorted(rows, urgency, -1);
  }
  return {
    rows,
    total: !PLACES.includes(kind) ? 0 : range.isAll || isSought ? table.total : rows.length,
    columns: columnsOf(kind, rows, scene, troubles),
    remark: remarkOn(table, totals, scene),
    empty: "No labels in this range.",
  };
}

function showPlaces(scene) {
  const { data, place, history, isStale } = scene;
  $("#tables").ariaBusy = isStale;
  $("#tables").hidden = isStale && latest.isOffline;
  if (isStale && !place) return;
  for (const [kind, table] of tables) {
    // A lone slice holds all the traffic, so its row would only repeat the tiles.
    const hasNews = data.tables[kind] && (kind !== "slice" || data.tables.slice.total > 1);
    table.show(!place && hasNews && history && contentOf(kind, scene, address.get(table.findName)));
  }
}
