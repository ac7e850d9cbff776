// Gets the data, from the report itself or from the server, and shows the view that the URL names.

const POLL_MS = 1000;
const PATIENCE_MS = 20000;

const report = JSON.parse($("#report").textContent);
const shown = { view: null, groups: [], total: 0, span: "all" };
const groupId = () => location.hash.slice(1);

function draw() {
  const { view, groups, total, span } = shown;
  if (!view) return;
  document.title = `${LEVELS[leading(view).level].word} · ${view.name ?? $("#title").textContent}`;
  fill($("#place"), view.name);
  showVerdict(view, groups);
  showTiles(view, !report);
  showCharts(view, span);
  showGroups(view, groups, total);
  showAlarms(view);
}

function takeTable({ columns, rows, total }) {
  const named = (row) => Object.fromEntries(columns.map((column, i) => [column, row[i]]));
  Object.assign(shown, { groups: rows.map((row, rank) => ({ ...named(row), rank })), total });
}

/** The view of a group for which there is at most a row of the table. */
function sketch(id, { target, classifies, dated, zone }) {
  const bare = { target, classifies, dated, zone, alerts: [], alarms: [], faults: {}, spans: {} };
  const row = shown.groups.find((group) => group.id === id);
  if (!row) {
    const verdict = "There is no such group.";
    return { ...bare, name: "Unknown group", level: "unknown", verdict, excuse: "" };
  }
  const charted = plural(Object.keys(report?.views ?? {}).length, "group");
  const excuse = `To stay small, this report has charts for the worst ${charted} only.`;
  return { ...bare, ...row, verdict: `${LEVELS[row.level].word}.`, excuse: report && excuse };
}

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

async function viewOf(id) {
  if (!id) return report?.whole ?? get("view");
  const view = report ? report.views[id] : await get(`view/${encodeURIComponent(id)}`);
  return view?.spans ? view : sketch(id, await viewOf(""));
}

function freshness({ read_at: seconds }) {
  if (report) return `Report of ${dateAndTime(report.whole.read_at)} UTC`;
  return seconds && `Live · ${new Date(1000 * seconds).toLocaleTimeString("en-GB")}`;
}

function showOffline() {
  note($("#offline"), "The engine is not answering, so what follows may be out of date.");
  fill($("#freshness"), $("#freshness").textContent.replace("Live ·", "Last heard at"));
  document.title = `Not answering · ${$("#title").textContent}`;
}

async function refreshView() {
  const id = groupId();
  const view = await viewOf(id).catch(showOffline);
  if (!view || id !== groupId()) return;
  shown.view = view;
  note($("#offline"), "");
  fill($("#freshness"), freshness(view));
  draw();
}

/** Apart from the view, so that a long table never holds up the verdict. */
async function refreshTable() {
  const table = !groupId() && (await get("groups").catch(() => null));
  if (!table) return;
  takeTable(table);
  if ($("#offline").hidden) draw();
}

function poll(refresh) {
  refresh().finally(() => setTimeout(poll, POLL_MS, refresh));
}

listenToGroups(draw);
$("#spans").onclick = ({ target }) => {
  shown.span = target.value ?? shown.span;
  draw();
};
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
onhashchange = () => refreshView().then(() => scrollTo(0, 0));

if (report) {
  takeTable(report.table);
  refreshView();
} else {
  poll(refreshView);
  poll(refreshTable);
}
