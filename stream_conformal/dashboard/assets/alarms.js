// The latest alerts and alarms, newest first.

function showAlarms(view) {
  $("#alerts").hidden = !view.alerts.length;
  const rows = view.alerts.map((sentence) => el("tr", {}, el("td", {}, sentence)));
  fill($("#alerts tbody"), rows);
  $("#alarms").hidden = !view.alarms.length;
  const row = (alarm) =>
    el(
      "tr",
      {},
      el("td", {}, finding(alarm, view)),
      el("td", {}, moment(alarm.began, view)),
      el("td", {}, moment(alarm.found, view)),
    );
  fill($("#alarms tbody"), view.alarms.map(row));
  fill($("#alarm-count"), view.unlisted && `the latest of ${count(view.n_alarms)}`);
}
