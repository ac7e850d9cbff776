// What a chart is made of. A mark draws itself with a pen, which has the canvas context, the
// chart's `box`, and functions `left` and `top` from values to pixels. `values` are what the axis
// must hold, and `swatch` is the same kind of mark on made-up data, for the legend.

const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

const SAMPLE = [{ start: 0, end: 1 }];
const FLAT_PIXELS = 14; // a wider bin is drawn flat, and a narrower one as a point of a line

/** Returns the outline of each unbroken run of bins that have a value, as [left, bin] pairs. */
function runsOf(bins, valueOf, { left }) {
  const gaps = gapsIn(bins);
  const runs = [[]];
  bins.forEach((bin, i) => {
    const isBlank = !Number.isFinite(valueOf(bin));
    if (gaps[i] || isBlank) runs.push([]);
    if (isBlank) return;
    const [from, to] = [left(bin.start), left(bin.end)];
    const isAlone = gaps[i] && gaps[i + 1] !== false;
    const places = isAlone || to - from > FLAT_PIXELS ? [from, to] : [(from + to) / 2];
    runs.at(-1).push(...places.map((x) => [x, bin]));
  });
  return runs.filter((run) => run.length);
}

function line(bins, valueOf, colour, { width = 1.6, dash = [] } = {}) {
  const draw = (pen) => {
    const { context, top } = pen;
    Object.assign(context, { lineWidth: width, lineCap: dash.length ? "butt" : "round" });
    context.setLineDash(dash);
    context.beginPath();
    for (const run of runsOf(bins, valueOf, pen)) {
      context.moveTo(run[0][0] - 0.1, top(valueOf(run[0][1])));
      run.forEach(([x, bin]) => context.lineTo(x, top(valueOf(bin))));
    }
    context.stroke();
  };
  const swatch = () => line(SAMPLE, () => 0.5, colour, { width, dash });
  return { colour, values: bins.map(valueOf), draw, swatch };
}

const rule = (bins, valueOf) => line(bins, valueOf, "ink", { width: 1, dash: [4, 3] });

function band(bins, lowOf, highOf, colour, opacity = 1) {
  const draw = (pen) => {
    const { context, top } = pen;
    context.globalAlpha = opacity;
    for (const run of runsOf(bins, highOf, pen)) {
      context.beginPath();
      run.forEach(([x, bin]) => context.lineTo(x, top(highOf(bin))));
      run.reverse().forEach(([x, bin]) => context.lineTo(x, top(lowOf(bin))));
      context.closePath();
      context[run[0][0] - run.at(-1)[0] < 1 ? "stroke" : "fill"]();
    }
  };
  const swatch = () =>
    band(
      SAMPLE,
      () => 0.1,
      () => 0.9,
      colour,
      opacity,
    );
  return { colour, values: [...bins.map(lowOf), ...bins.map(highOf)], draw, swatch };
}

function dots(bins, valueOf, colour) {
  const draw = ({ context, left, top }) => {
    for (const bin of bins) {
      context.beginPath();
      context.arc(left((bin.start + bin.end) / 2), top(valueOf(bin)), 2.2, 0, 2 * Math.PI);
      context.fill();
    }
  };
  return { colour, values: [], draw, swatch: () => dots(SAMPLE, () => 0.5, colour) };
}

function bars(bins, valueOf, colour) {
  const draw = ({ context, left, top }) => {
    for (const bin of bins) {
      const [from, to, y] = [left(bin.start), left(bin.end), top(valueOf(bin))];
      context.fillRect(from, y, Math.max(to - from - (to - from > 4), 1), top(0) - y);
    }
  };
  const swatch = () => bars(SAMPLE, () => 0.8, colour);
  return { colour, values: [0, ...bins.map(valueOf)], draw, swatch };
}

/** Shades spans over the chart's height, or a `strip` at its foot. Overlaps get no darker. */
function shades(spans, colour, strip) {
  const draw = ({ context, left, box }) => {
    const height = strip ?? box.height;
    context.beginPath();
    for (const { start, end } of spans) {
      const from = Math.max(left(start), box.left);
      const to = Math.min(left(end), box.left + box.width);
      context.rect(from, box.top + box.height - height, Math.max(to - from, 1.5), height);
    }
    context.fill();
  };
  return { colour, values: [], draw, swatch: () => shades(SAMPLE, colour, strip) };
}
