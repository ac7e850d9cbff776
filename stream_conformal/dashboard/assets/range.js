// The range in view, and the controls that choose it.

const PRESETS = { Day: 24, Week: 168, Month: 720 };

/** Returns the span of the engine's dated history up to its clock, or null if it has none. */
function historyOf({ whole, axis }) {
  const start = whole.starts.find((each) => each > axis.undated);
  const end =
    axis.kind === "labels" ? axis.now : (Math.floor(axis.now / axis.hour) + 1) * axis.hour;
  return start == null ? null : { start, end: Math.max(end, whole.ends.at(-1)) };
}

/**
 * Widens the range that was asked for to whole `periods`. `from` and `to` select
 * periods and may be infinite; `start` and `end` are the ends of the charts.
 */
function rangeIn(periods, history, axis) {
  let { from, to } = askedRange(axis);
  const isAll = !Number.isFinite(from) && !Number.isFinite(to);
  [from, to] = [Math.floor(from / axis.hour), Math.ceil(to / axis.hour)].map((n) => n * axis.hour);
  if (from === to) to += axis.hour;
  const length = to - from;
  for (const { start, end } of periods.filter((each) =>
    overlaps(each.start, each.end, { from, to }),
  )) {
    [from, to] = [Math.min(from, start), Math.max(to, end)];
  }
  const [start, end] = [Math.max(from, history?.start), Math.min(to, history?.end)];
  const ends = start < end ? { start, end } : { start: from, end: to };
  return { from, to, isAll, isWidened: to - from > length && axis.kind === "dates", ...ends };
}

function showRange({ data: { axis }, place, range, history }) {
  $("#range").hidden = !history;
  if (!history) return;
  const isDrawn = Number.isFinite(range.end - range.start);
  const dates = isDrawn ? capital(span(range.start, range.end, axis)) : "Outside the history";
  fill($("#span"), dates);
  fill($("#scope"), present([place?.name, range.isWidened && "widened to whole days"]).join(", "));

  const length = range.end - range.start;
  const preset = (text, changes, isCurrent) =>
    el("a", { href: address.with(changes), "aria-current": isCurrent, "data-key": text }, text);
  const [from, to] = [range.start - length, range.end + length];
  const wider = rangeOf(from > history.start ? from : NaN, to < history.end ? to : NaN, axis);
  fill(
    $("#presets"),
    axis.kind === "dates" &&
      Object.entries(PRESETS).map(([text, hours]) =>
        preset(text, { ...NO_RANGE, hours }, +address.get("hours") === hours),
      ),
    preset("All", NO_RANGE, range.isAll),
    preset("Zoom out", wider),
  );

  const picker = $("#picker");
  picker.onsubmit = (event) => {
    event.preventDefault();
    const ends = [picker.from, picker.to].map(({ value }) => readMoment(value, axis));
    address.go(address.with(rangeOf(Math.min(...ends), Math.max(...ends), axis)));
  };
  // What someone has begun to type is left alone until the address changes.
  picker.oninput = picker.onkeydown = () => (picker.dataset.editedAt = location.hash);
  if (picker.dataset.editedAt === location.hash) return;
  delete picker.dataset.editedAt;
  for (const [input, at] of [
    [picker.from, range.start],
    [picker.to, range.end],
  ]) {
    input.type = axis.kind === "dates" ? "datetime-local" : "number";
    input.value = writeMoment(at, axis) ?? "";
  }
}
