// Numbers as people read them. Times are nanoseconds throughout the page.

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
const BYTE_UNITS = [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];
const COUNT_FORMAT = new Intl.NumberFormat("en-US");

function unitOf(value, units) {
  return units.find(([size]) => value >= size) ?? units.at(-1);
}

function formatIn(units, value) {
  const [size, unit] = unitOf(value, units);
  const scaled = value / size;
  const decimals = size === 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;
  return `${scaled.toFixed(decimals)} ${unit}`;
}

const formatTime = (time) => formatIn(TIME_UNITS, time);
const formatBytes = (bytes) => formatIn(BYTE_UNITS, bytes);
const formatCount = (count) => COUNT_FORMAT.format(count);
const formatRate = (bytes, time) => (time > 0 ? `${(bytes / time).toFixed(2)} GB/s` : "–");
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
const ratio = (part, whole) => (whole > 0 ? part / whole : 0);

/** A moment in the unit that suits `latest`, with the digits to tell apart two that differ by `step`. */
function formatMoment(time, step, latest = time) {
  const [size, unit] = unitOf(latest, TIME_UNITS);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(time / size).toFixed(decimals)} ${unit}`;
}

/** The smallest of 1, 2, 5, 10, 20, 50, … that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}
