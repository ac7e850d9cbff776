// The chart of coverage, with what happened shaded behind it.

const MOST_NAMED = 2;

/** A few fixed scales, so that two pages for one target can mostly be compared by eye. */
function coverageScale(bins) {
  const alpha = 1 - bins[0].target;
  const lowest = Math.min(...bins.map((bin) => bin.coverage));
  const floor = [5, 10, 20, 50].map((times) => 1 - times * alpha).find((each) => each <= lowest);
  return { range: [Math.max(floor ?? 0, 0), 1], format: exactPercent };
}

/** Shades alerts and episodes. An episode in only one group or class gets a named strip. */
function eventMarks(scene) {
  const events = concerning(scene.data.happenings, scene).filter(({ start }) => start != null);
  const spans = events.map((event) => ({ ...event, end: Math.min(endOf(event), scene.range.end) }));
  const others = ({ places }) => places.filter(([kind]) => kind !== scene.place?.kind);
  const alerts = spans.filter(({ kind }) => kind === "alert");
  const own = spans.filter((each) => each.kind !== "alert" && !others(each).length);
  const inParts = spans.filter((each) => each.kind === "episode" && others(each).length);
  const whose = (some) => {
    const nameOf = (each) =>
      others(each)
        .map(([kind, name]) => `${kind} ${name}`)
        .join(" of ");
    const all = [...new Set(some.map(nameOf))];
    const more = all.length > MOST_NAMED ? ` and ${count(all.length - MOST_NAMED)} more` : "";
    return all.slice(0, MOST_NAMED).join(", ") + more;
  };
  const reading = (bin) => {
    const during = (some) => some.filter(({ start, end }) => start < bin.end && end >= bin.start);
    const below = during(inParts).length && `below target in ${whose(during(inParts))}`;
    return ["", ...present([during(alerts).length && "during an alert", below])].join("; ");
  };
  const marks = [
    own.length && ["Below target", shades(own, "shade")],
    alerts.length && ["Alert", shades(alerts, "alert-shade")],
    inParts.length && [`Below target in ${whose(inParts)}`, shades(inParts, "strip", 5)],
  ];
  return { marks, reading };
}

function coverageChart(scene, bins, step) {
  const { data, table } = scene;
  const chance = new Map(bins.map((bin) => [bin, byChance(bin, table, data.chance_labels)]));
  const scale = coverageScale(bins);
  const end = (side) => (bin) => Math.max(chance.get(bin)[side], scale.range[0]);
  const low = bins.filter((bin) => bin.isLow(chance.get(bin), data));
  const [worst] = sorted(low, (bin) => bin.shortfall(chance.get(bin)), -1);
  const href = worst && address.with(rangeOf(worst.start, worst.end, data.axis));
  const worstText =
    worst && `${percent(worst.coverage)}, ${span(worst.start, worst.end, data.axis)}`;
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
      low.length && ["Too low", dots(low, (bin) => bin.coverage, "miss")],
    ],
    reading: (bin) =>
      `${percent(bin.coverage)} of ${plural(bin.labels, "label")} covered` +
      unboundedNote(bin) +
      events.reading(bin),
  };
}
