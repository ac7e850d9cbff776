// Figures for a range. A table from the engine has a row of sums for each member and period.

const SUMS = ["labels", "covered", "unbounded", "total_width", "total_score", "total_stated"];

class Figures {
  constructor(details) {
    Object.assign(this, details);
    for (const name of [...SUMS, "allowed"]) this[name] = 0;
  }

  /** A sum that the table lacks becomes NaN, which shows as a dash. */
  addRow({ rows, targets }, row) {
    for (const name of SUMS) this[name] += rows[name]?.[row] ?? NaN;
    this.allowed += rows.labels[row] * (1 - (rows.target?.[row] ?? targets[rows.period[row]]));
    return this;
  }

  add(other) {
    for (const name of [...SUMS, "allowed"]) this[name] += other[name];
    return this;
  }

  get coverage() {
    return this.covered / this.labels;
  }

  get target() {
    return 1 - this.allowed / this.labels;
  }

  get width() {
    return this.total_width / (this.labels - this.unbounded);
  }

  get score() {
    return this.total_score / (this.labels - this.unbounded);
  }

  /** How far coverage is below target, in units of what chance allows. */
  shortfall([low]) {
    return (this.target - this.coverage) / Math.max(this.target - low, 1e-9);
  }
}

const overlaps = (start, end, { from, to }) => end > from && start < to;

function eachRowIn(table, range, visit) {
  const counts = table.starts.map((start, period) => overlaps(start, table.ends[period], range));
  table.rows.period.forEach((period, row) => {
    if (counts[period]) visit(row, table.rows.member[row], period);
  });
}

/** Returns each member's figures, and the `start` and `end` of the periods that went into them. */
function totalsIn(table, range) {
  const members = table.names.map((name, place) => new Figures({ name, place }));
  let [start, end] = [Infinity, -Infinity];
  eachRowIn(table, range, (row, member, period) => {
    if (member >= table.detailed && !range.isAll) return;
    members[member].addRow(table, row);
    [start, end] = [Math.min(start, table.starts[period]), Math.max(end, table.ends[period])];
  });
  return { members, start, end };
}

function periodsIn(table, wanted, range) {
  const periods = [];
  eachRowIn(table, range, (row, member, period) => {
    if (member !== wanted) return;
    const [start, end] = [table.starts[period], table.ends[period]];
    periods.push(new Figures({ start, end }).addRow(table, row));
  });
  return periods;
}

/** Returns the range that holds these figures' coverage 95% of the time, if the target is met. */
function byChance({ labels, target }, table, counts) {
  if (!labels) return [NaN, NaN];
  const distance = (each) => Math.abs(each.target - target);
  const nearest = table.chance.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const at = Math.min(
    counts.findLastIndex((each) => each <= labels),
    counts.length - 2,
  );
  const part = Math.min(Math.log(labels / counts[at]) / Math.log(counts[at + 1] / counts[at]), 1);
  return [nearest.low, nearest.high].map((ends) => {
    const end = ends[at] + part * (ends[at + 1] - ends[at]) + target - nearest.target;
    return Math.min(Math.max(end, 0), 1);
  });
}
