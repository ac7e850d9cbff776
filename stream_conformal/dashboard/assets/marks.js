// What a chart is made of. A mark draws itself with a pen, which has the canvas context, the x
// values, and functions `left` and `top` from values to pixels. `values` are what the axis must
// hold, and `swatch` is the same kind of mark on made-up data, for the legend.

const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Calls `draw` with each run of neighbouring indices at which `values` has no gap. */
function eachRun(values, draw) {
  let run = [];
  [...values, null].forEach((value, index) => {
    if (value != null) return run.push(index);
    if (run.length) draw(run);
    run = [];
  });
}

function line(values, colour, { width = 1.6, dash = [] } = {}) {
  const draw = ({ context, x, left, top }) => {
    context.lineWidth = width;
    context.setLineDash(dash);
    eachRun(values, (run) => {
      context.beginPath();
      run.forEach((i) => context.lineTo(left(x[i]), top(values[i])));
      context.stroke();
    });
  };
  return { colour, values, draw, swatch: () => line([0.5, 0.5, 0.5], colour, { width, dash }) };
}

const rule = (x, value, colour) =>
  line(
    x.map(() => value),
    colour,
    { width: 1.2, dash: [4, 3] },
  );

function band(lows, highs, colour, edge = colour) {
  const draw = ({ context, x, left, top }) =>
    eachRun(
      lows.map((low, i) => (highs[i] == null ? null : low)),
      (run) => {
        context.beginPath();
        run.forEach((i) => context.lineTo(left(x[i]), top(highs[i])));
        run.reverse().forEach((i) => context.lineTo(left(x[i]), top(lows[i])));
        context.closePath();
        context.strokeStyle = colourOf(edge);
        context.fill();
        context.stroke();
      },
    );
  const swatch = () => band([0.1, 0.1, 0.1], [0.9, 0.9, 0.9], colour, edge);
  return { colour, values: [...lows, ...highs], draw, swatch };
}

const SHAPES = {
  dot(context, x, y) {
    context.arc(x, y, 1.5, 0, 2 * Math.PI);
    context.fill();
  },
  cross(context, x, y) {
    for (const slant of [2.2, -2.2]) {
      context.moveTo(x - 2.2, y - slant);
      context.lineTo(x + 2.2, y + slant);
    }
    context.lineWidth = 1.35;
    context.stroke();
  },
  triangle(context, x, y) {
    [
      [-4, -4],
      [4, -4],
      [0, 4],
    ].forEach(([dx, dy]) => context.lineTo(x + dx, y + dy));
    context.fill();
  },
};

function points(shape, colour, values) {
  const draw = ({ context, x, left, top }) =>
    values.forEach((value, i) => {
      if (value == null) return;
      context.beginPath();
      SHAPES[shape](context, left(x[i]), top(value));
    });
  return { colour, values, draw, swatch: () => points(shape, colour, [null, 0.5]) };
}

function bars(values, colour) {
  const draw = ({ context, x, left, top }) => {
    const width = Math.max(1, Math.min(4, (0.6 * (left(x.at(-1)) - left(x[0]))) / x.length));
    values.forEach((value, i) =>
      context.fillRect(left(x[i]) - width / 2, top(value), width, top(0) - top(value)),
    );
  };
  return { colour, values: [0, ...values], draw, swatch: () => bars([0.5, 0.9, 0.3], colour) };
}

/** Shades each [from, to] over the chart's height. Overlaps are one path, so they get no darker. */
function shades(spans, colour) {
  const draw = ({ context, left, box }) => {
    context.beginPath();
    for (const [from, to] of spans) {
      const start = Math.max(left(from), box.left);
      context.rect(start, box.top, Math.max(left(to) - start, 1), box.height);
    }
    context.fill();
  };
  return { colour, values: [], draw, swatch: () => shades([[0, 1]], colour) };
}
