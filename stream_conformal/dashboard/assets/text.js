// How numbers, moments and ranges are spelt.

const orDash =
  (format) =>
  (value, ...rest) =>
    value == null || Number.isNaN(value) ? "–" : format(value, ...rest);

const WHOLE = new Intl.NumberFormat("en-US");
const count = orDash((value) => WHOLE.format(value));
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const exactPercent = (value) => `${+(100 * value).toPrecision(6)}%`;
const targetPercent = (value) => exactPercent(1 - (1 - value).toPrecision(3));

/** A tie goes to the even digit, as it does in Python, which writes the verdicts. */
const percent = orDash((share) => {
  const value = 100 * share;
  return `${(value % 1 === 0.25 ? value - 0.01 : value).toFixed(1)}%`;
});
const percents = ([low, high]) => `${percent(low).slice(0, -1)}–${percent(high)}`;

const number = orDash((value, digits = 4) => {
  const size = Math.abs(value);
  const notation = size >= 1e12 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  return value.toLocaleString("en-US", { maximumSignificantDigits: digits, notation });
});

/** Keeps trailing zeros, so that a column lines up. */
const aligned = (value) => (value >= 1e-4 && value < 999 ? value.toPrecision(4) : number(value));

/** Returns the day and the time of day, in UTC. */
function dateParts(seconds) {
  const [, day, month, year, time] = new Date(1000 * seconds).toUTCString().split(" ");
  return [`${+day} ${month} ${year}`, time ?? ""];
}

function moment(at, { kind, zone }) {
  if (kind === "labels") return `label ${count(at)}`;
  if (kind === "numbers") return `time ${number(at, 12)}`;
  const [day, time] = dateParts(at);
  return `${day}, ${time.slice(0, 5)}${zone}`;
}

/** Spells the range from `start` to just before `end`. Whole days are given by their dates. */
function span(start, end, axis) {
  if (start <= axis.undated) return `up to ${moment(end, axis)}`;
  if (axis.kind === "labels") return `labels ${count(start + 1)} to ${count(end)}`;
  if (axis.kind === "numbers") return `${moment(start, axis)} to ${number(end, 12)}`;
  const [[first, from], [last]] = [start, end - 1].map(dateParts);
  if (start % axis.day === 0 && end % axis.day === 0) {
    return (first === last ? first : `${first} to ${last}`) + axis.zone;
  }
  const until = end % axis.day ? dateParts(end)[1].slice(0, 5) : "24:00";
  return `${first}, ${from.slice(0, 5)} to ${first === last ? "" : `${last}, `}${until}${axis.zone}`;
}
