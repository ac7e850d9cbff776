// One chart. uPlot keeps the scales, axes, cursor and dragging, and the marks draw inside them.

const PRINTED_WIDTH = 680;

// The rows are uPlot's: the least step in seconds, the tick's format, and what a new year,
// month, day, hour, minute or second adds to it. The first tick counts as a new year.
const DATE_TICKS = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [0, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
];
const WHOLE_STEPS = [...Array(16).keys()].flatMap((n) => [1, 2, 5].map((m) => m * 10 ** n));
const MOVES = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -1e9, End: 1e9 };

function paint(mark, pen, ratio) {
  pen.context.save();
  pen.context.scale(ratio, ratio);
  pen.context.fillStyle = pen.context.strokeStyle = colourOf(mark.colour);
  Object.assign(pen.context, { lineJoin: "round", lineWidth: 1 });
  mark.draw(pen);
  pen.context.restore();
}

function legendEntry([text, mark]) {
  const canvas = el("canvas", { width: 28, height: 24 });
  const pen = {
    context: canvas.getContext("2d"),
    left: (x) => 1 + 12 * x,
    top: (y) => 12 - 12 * y,
    box: { left: 0, top: 0, width: 14, height: 12 },
  };
  paint(mark.swatch(), pen, 2);
  return el("span", {}, canvas, text);
}

function extent(marks) {
  const values = marks.flatMap(([, mark]) => mark.values).filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return low < high ? [1.06 * low, 1.06 * high] : [0, 1];
}

class Plot {
  constructor(parent, height) {
    this.height = height;
    this.title = el("h3", {});
    this.legend = el("div", { class: "legend note" });
    this.reading = el("div", { class: "reading note" });
    this.area = el("div", { class: "area", role: "slider", tabindex: 0 });
    const caption = el("figcaption", {}, this.title, this.legend);
    this.figure = el("figure", { class: "card" }, caption, this.area, this.reading);
    parent.append(this.figure);
    new ResizeObserver(() => isPrinting() || this.redraw()).observe(this.area);
    this.area.onkeydown = (event) => this.press(event);
    this.area.onfocus = () => this.area.matches(":focus-visible") && this.point(this.index ?? 0);
    this.area.onblur = () => this.point(null);
  }

  /** `chart` has a title, `bins`, marks by their names in the legend, and a reading for a bin. */
  show(chart, range, axis) {
    if (!chart) return;
    Object.assign(this, { chart: { ...chart, marks: chart.marks.filter(Boolean) }, range, axis });
    fill(this.title, chart.title, " ", el("small", {}, chart.detail));
    this.legend.replaceChildren(...this.chart.marks.filter(([text]) => text).map(legendEntry));
    this.area.ariaLabel = `${chart.title}. Arrow keys read its points, and Enter zooms to one`;
    this.area.ariaValueMax = chart.bins.length - 1;

    const kind = JSON.stringify([axis.kind, chart.whole]);
    if (kind !== this.kind) {
      this.plot?.destroy();
      this.plot = new uPlot(this.options(), [[], []], this.area);
      this.kind = kind;
    }
    this.redraw();
  }

  /** In one batch, since uPlot would otherwise draw later, and a printer does not wait. */
  redraw() {
    if (this.figure.hidden || !this.plot) return;
    const middles = this.chart.bins.map(({ start, end }) => (start + end) / 2);
    const width = isPrinting() ? PRINTED_WIDTH : this.area.clientWidth;
    this.plot.batch(() => {
      this.plot.setSize({ width, height: this.height });
      this.plot.setData([middles, middles.map(() => 0)]);
    });
    if (this.index != null) this.point(this.index);
  }

  options() {
    const isDated = this.axis.kind === "dates";
    const axis = {
      font: `11px ${getComputedStyle(document.body).fontFamily}`,
      stroke: () => colourOf("muted"),
      grid: { stroke: () => colourOf("grid"), width: 1 },
      ticks: { show: false },
    };
    const across = {
      ...axis,
      ...(isDated ? { values: DATE_TICKS } : { incrs: WHOLE_STEPS }),
      ticks: { stroke: () => colourOf("rule"), width: 1, size: 4 },
      size: isDated ? 40 : 26,
      lineGap: 1.2,
      space: isDated ? 60 : 84,
      grid: { show: false },
    };
    const up = {
      ...axis,
      ...(this.chart.whole && { incrs: WHOLE_STEPS }),
      space: 26,
      values: (_, ticks) => ticks.map(this.chart.format ?? ((tick) => number(tick, 9))),
      size: (_, texts) => Math.max(46, ...(texts ?? []).map((text) => 12 + 6.5 * text.length)),
    };
    return {
      width: PRINTED_WIDTH,
      height: this.height,
      padding: [10, 28, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 5 },
        sync: {
          key: "all",
          filters: { pub: (type) => type !== "mousedown" && type !== "mouseup" },
        },
      },
      scales: {
        x: { time: isDated, range: () => [this.range.start, this.range.end] },
        y: { range: () => this.chart.range ?? extent(this.chart.marks) },
      },
      axes: [across, up],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: {
        draw: [(plot) => this.draw(plot)],
        setCursor: [({ cursor }) => this.read(this.index ?? cursor.idx)],
        setSelect: [(plot) => this.zoom(plot)],
      },
    };
  }

  draw(plot) {
    const ratio = uPlot.pxRatio;
    const pen = {
      context: plot.ctx,
      left: (x) => plot.valToPos(x, "x", true) / ratio,
      top: (y) => plot.valToPos(y, "y", true) / ratio,
      box: Object.fromEntries(Object.entries(plot.bbox).map(([name, at]) => [name, at / ratio])),
    };
    for (const [, mark] of this.chart.marks) paint(mark, pen, ratio);
  }

  zoom(plot) {
    const { left, width } = plot.select;
    if (!width) return;
    const [from, to] = [left, left + width].map((at) => plot.posToVal(at, "x"));
    plot.setSelect({ width: 0, height: 0 }, false);
    address.go(address.with(rangeOf(from, to, this.axis)));
  }

  read(index) {
    const bin = this.chart.bins[index];
    const text =
      bin && `${capital(span(bin.start, bin.end, this.axis))}: ${this.chart.reading(bin)}`;
    this.reading.textContent = this.area.ariaValueText = text ?? "";
    this.area.ariaValueNow = index ?? 0;
  }

  /** Puts the cursor on a bin for the keyboard, or with null gives it back to the mouse. */
  point(index) {
    this.index = index == null ? null : Math.min(Math.max(index, 0), this.chart.bins.length - 1);
    const left = index == null ? -10 : this.plot.valToPos(this.plot.data[0][this.index], "x");
    this.plot.setCursor({ left, top: Math.sign(left) * 10 });
  }

  press(event) {
    const bin = this.chart.bins[this.index];
    if (event.key in MOVES && !event.altKey) this.point((this.index ?? 0) + MOVES[event.key]);
    else if (event.key !== "Enter" || !bin) return;
    else address.go(address.with(rangeOf(bin.start, bin.end, this.axis)));
    event.preventDefault();
  }
}
