// One chart: uPlot keeps the scales, axes and cursor, and the marks draw inside them.

const PLOT_HEIGHT = 186;

// The rows are uPlot's: the least step in seconds, the tick's format, and what a new year,
// month, day, hour, minute or second adds to it.
const DATE_TICKS = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86400, "{MMM}", " {YYYY}", null, null, null, null, null, 1],
  [86400, "{D} {MMM}", null, null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 1],
  [0.001, "{mm}:{ss}.{fff}", null, null, null, null, null, null, 1],
];
const WHOLE_STEPS = [...Array(16).keys()].flatMap((n) => [1, 2, 5].map((m) => m * 10 ** n));

function paint(mark, pen, ratio) {
  pen.context.save();
  pen.context.scale(ratio, ratio);
  pen.context.fillStyle = pen.context.strokeStyle = colourOf(mark.colour);
  pen.context.lineJoin = "round";
  pen.context.lineWidth = 1;
  mark.draw(pen);
  pen.context.restore();
}

function legendEntry([text, mark]) {
  const canvas = el("canvas", { width: 28, height: 24 });
  const pen = {
    context: canvas.getContext("2d"),
    x: [0, 0.5, 1],
    left: (x) => 1 + 12 * x,
    top: (y) => 12 * (1 - y),
    box: { left: 0, top: 0, height: 12 },
  };
  paint(mark.swatch(), pen, 2);
  return el("span", {}, canvas, text);
}

function extent(marks) {
  const values = marks.flatMap((mark) => mark.values).filter((value) => value != null);
  if (!values.length) return [0, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = 0.06 * (high - low || Math.abs(high) || 1);
  return [low === 0 ? 0 : low - margin, high + margin];
}

class Plot {
  constructor(parent) {
    this.caption = el("figcaption");
    this.reading = el("div", { className: "reading note" });
    this.area = el("div", { role: "img" });
    parent.append(el("figure", { className: "card" }, this.caption, this.area));
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(this.area);
  }

  size() {
    return { width: this.area.clientWidth, height: PLOT_HEIGHT };
  }

  /** `chart` has a title, marks by their names in the legend, and a reading for each index. */
  show(chart, data, view) {
    Object.assign(this, { chart, data, view });
    const legend = el("div", { className: "legend note" }, chart.marks.map(legendEntry));
    const title = el("h3", {}, chart.title, " ", el("small", {}, chart.detail));
    this.caption.replaceChildren(title, legend, this.reading);
    this.area.ariaLabel = `${chart.title}. At the end: ${chart.reading(data.x.length - 1)}`;

    const kind = JSON.stringify([data.timed, view.dated, chart.whole, !chart.ticks]);
    if (kind !== this.kind) {
      this.plot?.destroy();
      this.plot = new uPlot(this.options(), [[], []], this.area);
      this.kind = kind;
    }
    this.plot.setData([data.x, data.x.map(() => 0)]);
  }

  options() {
    const dated = this.data.timed && this.view.dated;
    const axis = {
      font: `11px ${getComputedStyle(document.body).fontFamily}`,
      stroke: () => colourOf("muted"),
      grid: { stroke: () => colourOf("grid"), width: 1 },
      ticks: { show: false },
    };
    const ticks = { stroke: () => colourOf("rule"), width: 1, size: 4 };
    const across = {
      ...axis,
      ticks,
      size: 38,
      lineGap: 1.2,
      space: dated ? 56 : 76,
      grid: { show: false },
    };
    if (dated) across.values = DATE_TICKS;
    if (!this.data.timed) across.incrs = WHOLE_STEPS;
    const up = {
      ...axis,
      space: 24,
      values: (_, ticks) => ticks.map(this.chart.format ?? ((tick) => number(tick, 9))),
      size: (_, texts) => Math.max(46, ...(texts ?? []).map((text) => 12 + 6.5 * text.length)),
    };
    if (this.chart.ticks) up.splits = () => this.chart.ticks;
    if (this.chart.whole) up.incrs = WHOLE_STEPS;
    return {
      ...this.size(),
      padding: [10, 28, 0, 0],
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: "all" } },
      scales: {
        x: {
          time: dated,
          range: (_, low, high) => (low < high ? [low, high] : [low - 1, low + 1]),
        },
        y: { range: () => this.chart.range ?? extent(this.chart.marks.map(([, mark]) => mark)) },
      },
      axes: [across, up],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [(plot) => this.draw(plot)], setCursor: [(plot) => this.read(plot)] },
    };
  }

  draw(plot) {
    const ratio = uPlot.pxRatio;
    const { left, top, height } = plot.bbox;
    const pen = {
      context: plot.ctx,
      x: this.data.x,
      left: (x) => plot.valToPos(x, "x", true) / ratio,
      top: (y) => plot.valToPos(y, "y", true) / ratio,
      box: { left: left / ratio, top: top / ratio, height: height / ratio },
    };
    for (const [, mark] of this.chart.marks) paint(mark, pen, ratio);
  }

  read({ cursor: { idx: index } }) {
    const x = this.data.x[index];
    const when = x != null && moment(this.data.timed ? { time: x } : { label: x }, this.view);
    this.reading.textContent = when ? `${capital(when)} · ${this.chart.reading(index)}` : "";
  }
}
