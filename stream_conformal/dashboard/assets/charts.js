// The charts. Each has a point for each bin of the range, and reads a bin out in words.

const FEWEST_LABELS = 20;
const MOST_NAMED = 2;
const DASHES = [[], [6, 3], [2, 2]];

const plots = [230, 170, 170, 170].map((height) => new Plot($("#charts"), height));

const isUnbounded = (bin) => 2 * bin.unbounded > bin.labels;
const meanOf = (name) => (bin) => (isUnbounded(bin) ? NaN : bin[name]);
const matching = (bins, { key }) => bins.find((bin) => bin.key === key);

function unboundedNote({ unbounded, labels }) {
  return unbounded ? `; ${percent(unbounded / labels)} were unbounded` : "";
}

/** A few fixed scales, so that two pages for one target can mostly be compared by eye. */
function coverageScale(bins) {
  const alpha = 1 - bins[0].target;
  const lowest = Math.min(...bins.map((bin) => bin.coverage));
  const floor = [5, 10, 20, 50].map((times) => 1 - times * alpha).find((each) => each <= lowest);
  return { range: [Math.max(floor ?? 0, 0), 1], format: exactPercent };
}

/** An episode in a part of what is charted gets a strip that says whose it is. */
function eventMarks(scene) {
  const events = concerning(scene.data.happenings, scene).filter(({ start }) => start != null);
  const spans = events.map((event) => ({ ...event, end: Math.min(endOf(event), scene.range.end) }));
  const others = ({ places }) => places.filter(([kind]) => kind !== scene.place?.kind);
  const alerts = spans.filter(({ kind }) => kind === "alert");
  const own = spans.filter((each) => each.kind !== "alert" && !others(each).length);
  const inParts = spans.filter((each) => each.kind === "episode" && others(each).length);
  const whose = (some) => {
    const all = [...new Set(some.map((each) => others(each).map((p) => p.join(" ")).join(", ")))];
    const more = all.length > MOST_NAMED ? ` and ${count(all.length - MOST_NAMED)} more` : "";
    return all.slice(0, MOST_NAMED).join("; ") + more;
  };
  const reading = (bin) => {
    const during = (some) => some.filter(({ start, end }) => start < bin.end && end >= bin.start);
    const below = during(inParts).length && `below target in ${whose(during(inParts))}`;
    return present([during(alerts).length && "during an alert", below]).map((text) => `; ${text}`);
  };
  const marks = [
    own.length && ["Below target", shades(own, "shade")],
    alerts.length && ["Alert", shades(alerts, "alert-shade")],
    inParts.length && [`Below target in ${whose(inParts)}`, shades(inParts, "strip", 5)],
  ];
  return { marks, reading: (bin) => reading(bin).join("") };
}

function coverageChart(scene, bins, step) {
  const { data, table } = scene;
  const chance = new Map(bins.map((bin) => [bin, byChance(bin, table, data.chance_labels)]));
  const scale = coverageScale(bins);
  const end = (side) => (bin) => Math.max(chance.get(bin)[side], scale.range[0]);
  const low = bins.filter((bin) => bin.coverage < chance.get(bin)[0]);
  const [worst] = sorted(low, (bin) => bin.shortfall, -1);
  const href = worst && address.with(rangeOf(worst.start, worst.end, data.axis));
  const worstText = worst && `${percent(worst.coverage)}, ${span(worst.start, worst.end, data.axis)}`;
  const events = eventMarks(scene);
  return {
    title: "Coverage",
    detail: [`by ${step.name}`, worst && ["; worst ", el("a", { href }, worstText)]],
    bins,
    ...scale,
    marks: [
      ["95% range by chance", band(bins, end(0), end(1), "range")],
      ...events.marks,
      ["Target", rule(bins, (bin) => bin.target)],
      ["Coverage", line(bins, (bin) => bin.coverage, "line")],
      low.length && ["Below chance", dots(low, (bin) => bin.coverage, "miss")],
    ],
    reading: (bin) =>
      `${percent(bin.coverage)} of ${plural(bin.labels, "label")} covered` +
      unboundedNote(bin) +
      events.reading(bin),
  };
}

function meanChart(title, name, bins, total) {
  const blank = bins.filter(isUnbounded);
  return {
    title,
    detail: `mean${unboundedNote(total)}`,
    bins,
    marks: [
      blank.length && ["Mostly unbounded", shades(blank, "range")],
      [title, line(bins, meanOf(name), "line")],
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
    marks: levels.map((each, i) => [each.name, band(each.bins, end(below), end(above), "line", opacity(i))]),
    reading: (bin) => `${widthName(data).toLowerCase()} ${levels.map((each) => reading(each, bin)).join(", ")}`,
  };
}

function decisionsChart({ data }, binsOf) {
  const [decided, right] = [0, 1].map((member) => binsOf(data.tables.decision, member));
  const error = (bin) => (bin ? (bin.labels - bin.covered) / bin.labels : NaN);
  return decided.length && {
    title: "Decisions",
    bins: decided,
    range: [0, 1],
    format: exactPercent,
    marks: [
      ["Decided", line(decided, (bin) => bin.coverage, "line")],
      ["Wrong among them", line(right, error, "miss")],
      ["Limit", rule(decided, () => data.max_error)],
    ],
    reading: (bin) => `${percent(bin.coverage)} decided, ${percent(error(matching(right, bin)))} wrongly`,
  };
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
      (hasLevels ? levelsChart(scene, bins, binsOf) : meanChart(widthName(data), "width", bins, total)),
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
    marks: methods.map((each, i) => {
      const style = { width: i ? 1.2 : 2, dash: DASHES[i % DASHES.length] };
      return [each.name, line(each.bins, valueOf, `method-${i}`, style)];
    }).reverse(),
    reading: (bin) =>
      methods.map((each) => `${each.name} ${format(valueOf(matching(each.bins, bin) ?? {}))}`).join(", "),
  });
  const coverage = chart("Coverage", (bin) => bin.coverage, percent);
  coverage.marks.push(["Target", rule(bins, (bin) => bin.target)]);
  return [
    { ...coverage, ...coverageScale(methods.flatMap((each) => each.bins)) },
    chart(widthName(data), meanOf("width"), number),
    !data.classifies && chart("Interval score", meanOf("score"), number),
  ];
}

/** Returns why there is nothing to chart, if there is not. */
function excuseFor({ data, place, range, table, member, total }, periods) {
  if (!total) return missingPlace(place, table, member);
  if (member >= table.detailed) return `To stay small, this report has no charts for ${place.name}.`;
  if (!total.labels) return range.isAll ? "No label has come yet." : "No label came in this range.";
  const said = `${count(total.covered)} of ${plural(total.labels, "label")} covered${unboundedNote(total)}`;
  if (!periods.length) return `The history is too coarse to chart here: ${said}.`;
  if (!range.isAll) return "";
  if (total.labels < FEWEST_LABELS) return `Too few labels to chart: ${said}.`;
  const [{ start, end }] = periods;
  return periods.length > 1 ? "" : `Only one period so far, ${span(start, end, data.axis)}: ${said}.`;
}

function missingPlace(place, table, member) {
  if (member >= 0) return `To stay small, this report has ${place.name} for the whole period only.`;
  const reason = table?.names.length < table?.total && report ? " in this report" : "";
  return `There is no ${place.kind} of this name${reason}.`;
}

function showCharts(scene) {
  const { data, range, table, member, total } = scene;
  const isCharted = ({ start, end }) =>
    start > data.axis.undated && (data.tables.method || end - start <= data.axis.day);
  const periodsOf = (...which) => periodsIn(...which, range).filter(isCharted);
  const periods = total ? periodsOf(table, member) : [];
  const excuse = excuseFor(scene, periods);
  note($("#no-charts"), excuse);
  $("#charts").hidden = Boolean(excuse);
  const left = excuse ? 0 : periods.reduce((rest, { labels }) => rest - labels, total.labels);
  note($("#uncharted"), left && `The charts leave out the first ${plural(left, "label")}, whose times are not known.`);

  let charts = [];
  if (!excuse) {
    const step = stepFor(periods, range, data.axis);
    const binsOf = (...which) => binned(periodsOf(...which), step, range);
    const make = data.tables.method ? methodCharts : engineCharts;
    charts = make(scene, binned(periods, step, range), step, binsOf).filter(Boolean);
  }
  plots.forEach((plot, i) => (plot.figure.hidden = !charts[i])); // first, since it sets their widths
  plots.forEach((plot, i) => plot.show(charts[i], range, data.axis));
}
