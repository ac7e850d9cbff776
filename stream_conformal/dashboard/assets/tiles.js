// The figures of the range.

function tile(name, figure, detail, isLow) {
  return el(
    "div",
    {},
    el("dt", {}, name),
    el("dd", { class: `figure${isLow ? " low" : ""}` }, figure),
    el("dd", { class: "note" }, detail),
  );
}

function coverageTile({ data, table, total }) {
  if (!total.labels) return tile("Coverage", "–", "no labels");
  const chance = byChance(total, table, data.chance_labels);
  const detail = `target ${targetPercent(total.target)}, ${percents(chance)} by chance`;
  return tile("Coverage", percent(total.coverage), detail, total.coverage < chance[0]);
}

function decisionTiles({ data, range }) {
  const [decided, right] = totalsIn(data.tables.decision, range).members;
  const limit = `of ${plural(right.labels, "decision")}; the limit is ${exactPercent(data.max_error)}`;
  return [
    tile("Decided", percent(decided.coverage), `of ${plural(decided.labels, "labelled case")}`),
    tile("Decided wrongly", percent((right.labels - right.covered) / right.labels), limit),
  ];
}

function showTiles(scene) {
  const { data, place, table, total } = scene;
  $("#tiles").hidden = Boolean(data.tables.method) || !total;
  if ($("#tiles").hidden) return;
  const unbounded = data.classifies ? "Covered by an open set" : "Unbounded";
  fill(
    $("#tiles"),
    coverageTile(scene),
    tile("Labels", count(total.labels), `${count(total.labels - total.covered)} missed`),
    table.rows.total_width && [
      tile(`Mean ${widthName(data).toLowerCase()}`, number(total.width), widthMeaning(data)),
      !data.classifies && tile("Interval score", number(total.score), "lower is better"),
      (!data.classifies || total.unbounded > 0) &&
        tile(
          unbounded,
          percent(total.unbounded / total.labels),
          `${count(total.unbounded)}, counted as covered`,
        ),
    ],
    !place && data.tables.decision && decisionTiles(scene),
  );
}

const widthName = ({ classifies, side }) =>
  classifies ? "Set size" : side === "both" ? "Width" : "Clearance";

function widthMeaning({ classifies, side }) {
  if (classifies) return "labels in a set";
  return side === "both" ? "of bounded intervals" : "from the label to its bound";
}
