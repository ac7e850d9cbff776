// Shows the charts of the range, or says in words why there are none.

const FEWEST_LABELS = 20;

const plots = [230, 170, 170, 170].map((height) => new Plot($("#charts"), height));

/** Returns why there is nothing to chart, if there is not. */
function excuseFor({ data, place, range, table, member, total }, periods) {
  if (!total) return missingPlace(place, table, member);
  if (member >= table.detailed)
    return `To stay small, this report has no charts for ${place.name}.`;
  if (!total.labels) return range.isAll ? "No label has come yet." : "No label came in this range.";
  const said = `${count(total.covered)} of ${plural(total.labels, "label")} covered${unboundedNote(total)}`;
  if (!periods.length) return `The history is too coarse to chart here: ${said}.`;
  if (!range.isAll) return "";
  if (total.labels < FEWEST_LABELS) return `Too few labels to chart: ${said}.`;
  const [{ start, end }] = periods;
  return periods.length > 1
    ? ""
    : `Only one period so far, ${span(start, end, data.axis)}: ${said}.`;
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
  note(
    $("#uncharted"),
    left && `The charts leave out the first ${plural(left, "label")}, whose times are not known.`,
  );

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
