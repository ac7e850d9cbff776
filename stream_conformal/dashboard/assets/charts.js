// The four charts. Each point of `data` stands for `data.size` labels.

const where = (values, keep) => values.map((value, i) => (keep(i) ? value : null));
const missesAt = (data, i) => `${count(data.misses[i])} missed`;

/** Single labels of several groups take turns, and a line through them would only zigzag. */
const course = (values, data, view, style) =>
  view.pooled && data.size === 1 ? points("dot", "line", values) : line(values, "line", style);

// Beyond this the shades of several groups are one wash. Each group's own view still has them.
const MOST_POOLED_SHADES = 100;

function eachOutcome(data, view) {
  const values = view.classifies ? data.upper : data.y;
  const marks = [
    [
      "Covered",
      points(
        "dot",
        "line",
        where(values, (i) => !data.misses[i]),
      ),
    ],
    [
      "Missed",
      points(
        "cross",
        "miss",
        where(values, (i) => data.misses[i]),
      ),
    ],
  ];
  const result = (i) => (data.misses[i] ? "missed" : "covered");
  if (view.classifies) {
    const reading = (i) => `${result(i)} by a set of ${count(values[i])}`;
    return { title: "Outcomes", detail: "by the size of their set", marks, reading, whole: true };
  }
  const ends = (i) =>
    `${number(data.lower[i] ?? -Infinity, 6)} to ${number(data.upper[i] ?? Infinity, 6)}`;
  return {
    title: "Outcomes",
    detail: "against their intervals",
    marks: [["Interval", band(data.lower, data.upper, "band")], ...marks],
    reading: (i) => `${number(values[i], 6)}, ${result(i)} by ${ends(i)}`,
  };
}

/** A spike would flatten the band on an even axis, so far values are drawn closer in. */
function axisFor(halves, lows, highs) {
  const sorted = halves.filter((half) => half > 0).sort((a, b) => a - b);
  const usual = sorted[sorted.length >> 1];
  const ends = [Math.min(...lows), Math.max(...highs)];
  if (!(Math.max(...ends.map(Math.abs)) > 10 * usual)) return { place: (value) => value };
  const place = (value) => value && Math.asinh(value / usual);
  const valueAt = (tick) => +(Math.sinh(tick) * usual).toPrecision(1);
  const [bottom, top] = ends.map(place);
  const ticks = [-3, -2, -1, 0, 1, 2, 3]
    .map((step) => place(valueAt((step * (top - bottom)) / 4.5)))
    .filter((tick) => bottom <= tick && tick <= top);
  return { place, ticks, format: (tick) => number(valueAt(tick)) };
}

function thinnedOutcomes(data) {
  const halves = data.width.map((width) => width && width / 2);
  const { place, ...axis } = axisFor(halves, data.low, data.high);
  const [edge, low, high, sample] = [halves, data.low, data.high, data.sample].map((values) =>
    values.map(place),
  );
  const missed = (i) => data.sample_missed[i];
  return {
    title: "Outcomes",
    detail: `from mid-interval, 1 in ${count(data.size)} marked${axis.ticks ? ", log scale" : ""}`,
    marks: [
      ["Range of all", band(low, high, "reach", "reach-edge")],
      [
        "Mean interval",
        band(
          edge.map((half) => half && -half),
          edge,
          "band",
        ),
      ],
      [
        "Covered",
        points(
          "dot",
          "line",
          where(sample, (i) => !missed(i)),
        ),
      ],
      ["Missed", points("cross", "miss", where(sample, missed))],
    ],
    reading: (i) => `${missesAt(data, i)}, range ${number(data.low[i])} to ${number(data.high[i])}`,
    ...axis,
  };
}

function thinnedMisses(data, view) {
  return {
    title: "Misses",
    detail: `in each ${count(data.size)} labels`,
    marks: [
      ["Label not in its set", bars(data.misses, "miss")],
      ["Expected", rule(data.x, data.size * (1 - view.target), "ink")],
    ],
    reading: (i) => missesAt(data, i),
    whole: true,
  };
}

function outcomeChart(data, view) {
  if (data.size === 1) return eachOutcome(data, view);
  return view.classifies ? thinnedMisses(data, view) : thinnedOutcomes(data);
}

function coverageChart(data, view) {
  const harm = data.harmed_from != null && shades([[data.harmed_from, data.x.at(-1)]], "shade");
  const marks = [
    ["95% range by chance", band(data.chance_low, data.chance_high, "range")],
    harm && ["Below target", harm],
    [`Target ${exactPercent(view.target)}`, rule(data.x, view.target, "ink")],
    ["Coverage", line(data.coverage, "line")],
  ].filter(Boolean);
  const [low, high] = extent(marks.map(([, mark]) => mark));
  return {
    title: "Coverage",
    detail: `of the last ${count(data.rolling)} labels`,
    marks,
    range: [Math.max(low, 0), Math.min(high, 1)],
    format: exactPercent,
    reading: (i) => `${percent(data.coverage[i])} covered`,
  };
}

function widthChart(data, view) {
  const name = view.classifies ? "Set size" : "Width";
  const marks = [[data.widest ? "Mean" : name, course(data.width, data, view)]];
  if (data.widest) marks.unshift(["Up to the largest", band(data.width, data.widest, "band")]);
  return {
    title: view.classifies ? name : "Interval width",
    detail: data.widest && `of each ${count(data.size)} labels`,
    marks,
    range: [0, extent(marks.map(([, mark]) => mark))[1]],
    reading: (i) =>
      data.width[i] == null ? "unbounded" : `${name.toLowerCase()} ${number(data.width[i])}`,
  };
}

function evidenceChart(data, view) {
  const title = "Evidence of change";
  if (view.threshold == null) {
    const reading = () => "the monitor is off";
    return { title, detail: reading(), marks: [], ticks: [], reading };
  }
  const top = Math.max(Math.log10(view.threshold), 1);
  const powers = data.evidence.map((evidence) => Math.min(Math.log10(evidence ?? Infinity), top));
  const step = Math.ceil(top / 3);
  const shaded = data.changes.length && !(view.pooled && data.changes.length > MOST_POOLED_SHADES);
  const compact = { notation: top > 14 ? "scientific" : "compact" };
  return {
    title,
    detail: view.pooled && data.size > 1 ? "in the worst group, log scale" : "log scale",
    marks: [
      shaded && ["Estimated start to alarm", shades(data.changes, "shade")],
      ["Evidence", course(powers, data, view, { width: 1.1 })],
      ["Threshold", rule(data.x, Math.log10(view.threshold), "ink")],
      [
        "Alarm",
        points(
          "triangle",
          "miss",
          data.alarms.map((n) => (n ? 1.07 * top : null)),
        ),
      ],
    ].filter(Boolean),
    range: [0, 1.1 * top],
    ticks: [0, step, 2 * step, 3 * step].filter((power) => power <= top),
    format: (power) => (10 ** power).toLocaleString("en-US", compact),
    reading: (i) => `evidence ${number(data.evidence[i], 2)}, ${plural(data.alarms[i], "alarm")}`,
  };
}

const CHARTS = [outcomeChart, coverageChart, widthChart, evidenceChart];
const plots = CHARTS.map(() => new Plot($("#charts")));

function showCharts(view, wantedSpan) {
  const span = wantedSpan in view.spans ? wantedSpan : "all";
  const data = view.spans[span];
  $("#history").hidden = !data;
  $("#spans").hidden = !view.spans.latest;
  note($("#no-charts"), data ? "" : (view.excuse ?? "There are no labels to chart yet."));
  for (const button of $("#spans").children) button.ariaPressed = button.value === span;
  if (data) CHARTS.forEach((chart, i) => plots[i].show(chart(data, view), data, view));
}
