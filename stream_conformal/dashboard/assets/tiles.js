// The row of figures under the verdict.

const FAULTS = {
  expired: "predictions expired without a label",
  stray_times: "events with a stray time",
  repeated_ids: "repeated ids",
  repeated_labels: "repeated labels",
  late_labels: "labels that came too late",
  early_labels: "labels timed before their prediction",
  waiting_labels: "labels waiting for their prediction",
  unknown_ids: "labels with an unknown id",
  out_of_order: "events out of order",
  bad_rows: "bad rows",
  unmatched: "labels matched to no prediction",
};

function tile(name, figure, detail) {
  return el(
    "div",
    {},
    el("dt", {}, name),
    el("dd", { className: "figure" }, figure),
    el("dd", { className: "note" }, detail),
  );
}

function showTiles(view, isLive) {
  const chance =
    view.expected && `chance allows ${view.expected.map(percent).join("–").replace("%", "")}`;
  const silence = isLive && view.quiet >= 10 && `none for ${duration(view.quiet)}`;
  fill(
    $("#tiles"),
    tile("Recent coverage", percent(view.recent_coverage), `target ${exactPercent(view.target)}`),
    tile("Overall coverage", percent(view.coverage), chance || "of all labels"),
    view.classifies
      ? tile("Mean set size", number(view.width, 3), "labels in a set")
      : tile("Mean width", number(view.width), "of bounded intervals"),
    tile("Labels", count(view.labels), silence || plural(view.n_alerts ?? 0, "alert")),
    tile("Outstanding", count(view.pending), "waiting for a label"),
    tile("Skipped", count(view.skipped), "label was missing"),
  );
  const remarks = Object.entries(view.faults).map(
    ([name, n]) => `${capital(FAULTS[name] ?? name.replaceAll("_", " "))}: ${count(n)}.`,
  );
  if (view.lost) remarks.push(`The charts lack ${plural(view.lost, "label")} that came too fast.`);
  note($("#faults"), remarks.join(" "));
}
