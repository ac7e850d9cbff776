// Joins periods into the points of a chart.

const MOST_BINS = 800;
const FEWEST_BINS = 12;
const LABELS_A_BIN = 20; // with fewer, coverage is mostly noise

const HOURS = { 1: "hour", 3: "3 hours", 6: "6 hours", 24: "day", 168: "week", 672: "4 weeks" };
const RUNS = [1, 2, 5, 10, 20, 100, 200, 1000, 2000, 10000];
const FIRST_MONDAY = 4 * 86400;

function stepsFor({ kind, hour }) {
  if (kind === "labels")
    return RUNS.map((n) => ({ size: n * hour, name: `${count(n * hour)} labels` }));
  return Object.entries({ ...HOURS, 8736: "52 weeks" }).map(([n, name]) => ({
    size: n * hour,
    offset: n >= 168 ? FIRST_MONDAY : 0,
    name: kind === "dates" ? name : `${count(n * hour)} of time`,
  }));
}

function binned(periods, { size, offset = 0 }, range) {
  const bins = [];
  for (const period of periods) {
    const start = Math.floor((period.start - offset) / size) * size + offset;
    if (start !== bins.at(-1)?.key) {
      const end = Math.min(Math.max(start + size, period.end), range.end);
      bins.push(new Figures({ key: start, start: Math.max(start, range.start), end }));
    }
    bins.at(-1).add(period);
  }
  return bins;
}

/** Returns the finest step that cuts no period and gives a readable number of sound points. */
function stepFor(periods, range, axis) {
  const longest = Math.max(...periods.map(({ start, end }) => end - start));
  const labels = periods.reduce((sum, period) => sum + period.labels, 0);
  const all = stepsFor(axis);
  const steps = all.filter(({ size }) => size >= longest);
  const sizes = steps.map((step) => binned(periods, step, range).length);
  const suits = (_, i) =>
    sizes[i] <= MOST_BINS && (labels >= LABELS_A_BIN * sizes[i] || !(sizes[i + 1] >= FEWEST_BINS));
  return steps.find(suits) ?? all.at(-1);
}

/** Says for each bin whether a gap comes before it: a wait well beyond the series' usual one. */
function gapsIn(bins) {
  const strides = bins.map((bin, i) => bin.key - bins[i - 1]?.key);
  const usual = strides.slice(1).sort((a, b) => a - b)[Math.floor((bins.length - 2) / 2)];
  return strides.map((stride) => !(stride <= 1.5 * usual));
}
