// Gets the data, from the report itself or from the server, and shows what the address names.

const POLL_MS = 1000;
const PATIENCE_MS = 25000;

const report = JSON.parse($("#report").textContent);
const latest = { data: report, query: null, request: null, timer: null };

/** What the server must be asked for: one place, or else the sums over one range. */
function wantedQuery() {
  const { from, to } = latest.data ? askedRange(latest.data.axis) : {};
  const ends = Object.entries({ start: from, end: to }).filter(([, at]) => Number.isFinite(at));
  return new URLSearchParams(address.place ?? ends).toString();
}

/** Returns what every part of the page draws from, or null while a place is being fetched. */
function sceneOf(data) {
  const { place } = address;
  const isStale = !report && latest.query !== wantedQuery();
  if (isStale && (place || new URLSearchParams(latest.query).has("kind"))) return null;
  const table = place ? data.tables[place.kind] : data.whole;
  const member = place ? (table?.names.indexOf(place.name) ?? -1) : 0;
  const history = historyOf(data);
  const hasPeriods = member >= 0 && !(member >= table.detailed);
  const own = hasPeriods ? periodsIn(table, member, { from: -Infinity, to: Infinity }) : [];
  const range = rangeIn(own, history, data.axis);
  const isKnown = hasPeriods || (member >= 0 && range.isAll);
  const total = isKnown ? totalsIn(table, range).members[member] : null;
  return { data, place, table, member, history, range, total, isStale };
}

function draw() {
  const scene = latest.data && sceneOf(latest.data);
  if (!scene) return;
  const { data, place } = scene;
  $("#waiting").hidden = true;
  $("main").hidden = false;
  const [day, time] = dateParts(data.read_at);
  fill($("#freshness"), `${report ? "Written" : "Live ·"} ${day}, ${time} UTC`);
  $("#title").setAttribute("href", address.with(NO_PLACE));
  fill($("#place"), place && `${place.kind} ${place.name}`);
  const hasMoved = latest.place != null && latest.place !== $("#place").textContent;
  latest.place = $("#place").textContent;

  for (const show of [showVerdict, showHappenings, showRange, showTiles, showCharts, showPlaces]) {
    show(scene);
  }
  if (latest.isOffline) showOffline();
  if (!hasMoved) return;
  $("#verdict").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showOffline() {
  note($("#offline"), "The engine is not answering, so what follows may be out of date.");
  fill($("#freshness"), $("#freshness").textContent.replace("Live ·", "Last heard at"));
  document.title = `Not answering · ${$("#title").textContent}`;
}

async function refresh() {
  clearTimeout(latest.timer);
  latest.request?.abort();
  const request = (latest.request = new AbortController());
  const query = wantedQuery();
  const signal = AbortSignal.any([request.signal, AbortSignal.timeout(PATIENCE_MS)]);
  const data = await fetch(`view?${query}${query === latest.query ? "&again" : ""}`, { signal })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  if (request.signal.aborted) return;
  Object.assign(latest, data && { data, query }, { isOffline: !data });
  latest.timer = setTimeout(refresh, data && query !== wantedQuery() ? 0 : POLL_MS);
  if (!data) return showOffline();
  note($("#offline"), "");
  draw();
}

function setPrinting(isOn) {
  document.documentElement.classList.toggle("printing", isOn);
  if (isOn) latest.hadAlarmsOpen = $("#alarms").open;
  $("#alarms").open = isOn || latest.hadAlarmsOpen;
  draw();
}

onbeforeprint = () => setPrinting(true);
onafterprint = () => setPrinting(false);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
onhashchange = () => {
  if (!report && wantedQuery() !== latest.query) refresh();
  draw();
};

if (report) draw();
else refresh();
