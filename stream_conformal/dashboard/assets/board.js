// Shows the charts of the range, or says in words why there are none.

const FEWEST_LABELS = 20;

const plots = [230, 170, 170, 170].map((height) => new Plot($("#charts"), height));

/** Returns why there is nothing to chart, or "" if there is something. */
function excuseFor({ data, place, range, table, member, total }, periods) {
  if (!total) return missingPlace(place, table, member);
  if (!hasPeriods(table, member))
    return `To stay small, this report has no charts for ${place.name}.`;
  if (!total.labels && range.isAll && !data.unrecorded) return "No label has come yet.";
  if (!total.labels) return `The history has no label${range.isAll ? "" : " in this range"}.`;
  const said = `${count(total.covered)} of ${plural(total.labels, "label")} covered${unboundedNote(total)}`;
  if (!periods.length) return `The history is too coarse to chart here: ${said}.`;
  return range.isAll && total.labels < FEWEST_LABELS ? `Too few labels to chart: ${said}.` : "";
}

/** Returns sentences on what the charts of these periods cannot show. */
function limitsOf({ data: { axis, unrecorded }, range, total }, periods) {
  const undated =
    periods.length && periods.reduce((rest, each) => rest - each.labels, total.labels);
  const grain = {
    dates: "the hour",
    labels: "runs of 500 labels",
    numbers: "3,600 units of time, taken as seconds",
  };
  return present([
    range.isAll &&
      unrecorded &&
      `The verdict also counts ${plural(unrecorded, "label")} from before the history.`,
    undated &&
      `The charts leave out the first ${plural(undated, "label")}, whose times are not known.`,
    range.isAll &&
      periods.length === 1 &&
      `The history is kept by ${grain[axis.kind]}, so the charts have only one point.`,
  ]);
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
  note($("#uncharted"), limitsOf(scene, excuse ? [] : periods).join(" "));

  let charts = [];
  if (!excuse) {
    const step = stepFor(periods, range, data.axis);
    const binsOf = (...which) => binned(periodsOf(...which), step, range);
    const make = data.tables.method ? methodCharts : engineCharts;
    charts = make(scene, binned(periods, step, range), step, binsOf).filter(Boolean);
  }
  // Hide the unused charts before drawing any, since that changes the others' widths.
  plots.forEach((plot, i) => (plot.figure.hidden = !charts[i]));
  plots.forEach((plot, i) => plot.show(charts[i], range, data.axis));
}
