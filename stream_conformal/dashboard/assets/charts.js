// The charts. Each has a point for each bin of the range, and reads a bin out in words.

const DASHES = [[], [6, 3], [2, 2]];

const isUnbounded = (bin) => 2 * bin.unbounded > bin.labels;
const meanOf = (name) => (bin) => (isUnbounded(bin) ? NaN : bin[name]);
const matching = (bins, { key }) => bins.find((bin) => bin.key === key);

function unboundedNote({ unbounded, labels }) {
  return unbounded ? `; ${percent(unbounded / labels)} were unbounded` : "";
}

function meanChart(title, name, bins, total) {
  const blank = bins.filter(isUnbounded);
  return {
    title,
    detail: `mean${unboundedNote(total)}`,
    bins,
    marks: [
      blank.length && ["Mostly unbounded", shades(blank, "range")],
      [null, line(bins, meanOf(name), "line")],
    ],
    reading: (bin) => number(bin[name]) + unboundedNote(bin),
  };
}

/** The widest is drawn first. Intervals are centred, and lone bounds start at the label. */
function levelsChart({ data, total }, bins, binsOf) {
  const table = data.tables.level;
  const levels = table.names.map((name, member) => ({ name, bins: binsOf(table, member) }));
  levels.push({ name: targetPercent(bins.at(-1).target), bins });
  levels.sort((a, b) => parseFloat(b.name) - parseFloat(a.name));
  const [below, above] = data.side === "both" ? [-0.5, 0.5] : [0, 1];
  const end = (share) => (bin) => share * meanOf("width")(bin);
  const opacity = (place) => 0.16 + (0.4 * place) / (levels.length - 1);
  const reading = (level, bin) => `${number(matching(level.bins, bin)?.width)} at ${level.name}`;
  return {
    title: "Levels",
    detail: `mean ${below ? "interval about its middle" : "clearance"}${unboundedNote(total)}`,
    bins,
    marks: levels.map((each, i) => [
      each.name,
      band(each.bins, end(below), end(above), "line", opacity(i)),
    ]),
    reading: (bin) =>
      `${widthName(data).toLowerCase()} ${levels.map((each) => reading(each, bin)).join(", ")}`,
  };
}

function decisionsChart({ data }, binsOf) {
  const [decided, right] = [0, 1].map((member) => binsOf(data.tables.decision, member));
  const error = (bin) => (bin ? (bin.labels - bin.covered) / bin.labels : NaN);
  return (
    decided.length && {
      title: "Decisions",
      bins: decided,
      range: [0, 1],
      format: exactPercent,
      marks: [
        ["Decided", line(decided, (bin) => bin.coverage, "line")],
        ["Wrong among them", line(right, error, "miss")],
        ["Limit", rule(decided, () => data.max_error)],
      ],
      reading: (bin) =>
        `${percent(bin.coverage)} decided, ${percent(error(matching(right, bin)))} wrongly`,
    }
  );
}

const labelsChart = (bins, step) => ({
  title: "Labels",
  detail: `by ${step.name}`,
  bins,
  whole: true,
  marks: [
    ["All", bars(bins, (bin) => bin.labels, "band")],
    ["Missed", bars(bins, (bin) => bin.labels - bin.covered, "miss")],
  ],
  reading: (bin) => `${plural(bin.labels, "label")}, ${count(bin.labels - bin.covered)} missed`,
});

function engineCharts(scene, bins, step, binsOf) {
  const { data, place, table, total } = scene;
  const hasLevels = !place && data.tables.level;
  const hasWidths = table.rows.total_width && total.unbounded < total.labels;
  return [
    coverageChart(scene, bins, step),
    hasWidths &&
      (hasLevels
        ? levelsChart(scene, bins, binsOf)
        : meanChart(widthName(data), "width", bins, total)),
    hasWidths && !data.classifies && meanChart("Interval score", "score", bins, total),
    !place && data.tables.decision && decisionsChart(scene, binsOf),
    labelsChart(bins, step),
  ];
}

function methodCharts({ data }, bins, step, binsOf) {
  const table = data.tables.method;
  const methods = table.names.map((name, member) => ({ name, bins: binsOf(table, member) }));
  const chart = (title, valueOf, format) => ({
    title,
    detail: `by ${step.name}`,
    bins,
    marks: methods
      .map((each, i) => {
        const style = { width: i ? 1.2 : 2, dash: DASHES[i % DASHES.length] };
        return [each.name, line(each.bins, valueOf, `method-${i}`, style)];
      })
      .reverse(),
    reading: (bin) =>
      methods
        .map((each) => `${each.name} ${format(valueOf(matching(each.bins, bin) ?? {}))}`)
        .join(", "),
  });
  const coverage = chart("Coverage", (bin) => bin.coverage, percent);
  coverage.marks.push(["Target", rule(bins, (bin) => bin.target)]);
  return [
    { ...coverage, ...coverageScale(methods.flatMap((each) => each.bins)) },
    chart(widthName(data), meanOf("width"), number),
    !data.classifies && chart("Interval score", meanOf("score"), number),
  ];
}
