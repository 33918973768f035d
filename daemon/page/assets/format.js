// Human-readable numbers. A format returns the figure and its unit separately.

/** @typedef {(value: number) => [figure: string, unit: string]} Format */

export const UNMEASURED = "–";

/** About three significant digits. */
function figure(/** @type {number} */ value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 0.1) return value.toPrecision(2);
  if (size < 9.995) return value.toFixed(2);
  return value.toFixed(size < 99.95 ? 1 : 0);
}

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} prefixes
 * @returns {[number, string]}
 */
function scaled(value, base, prefixes) {
  let power = 0;
  while (Math.abs(value) / base ** power >= 999.5 && power < prefixes.length - 1) power += 1;
  return [value / base ** power, prefixes[power]];
}

/** @type {Format} */
export function bytes(value) {
  const [size, prefix] = scaled(value, 1024, ["", "Ki", "Mi", "Gi", "Ti", "Pi"]);
  return [prefix ? figure(size) : size.toFixed(0), `${prefix}B`];
}

/** @type {Format} */
export function bytesPerSecond(value) {
  const [size, unit] = bytes(value);
  return [size, `${unit}/s`];
}

/** @type {(unit: string) => Format} */
export const counted = (unit) => (value) => {
  const [size, prefix] = scaled(value, 1000, ["", "k", "M", "G", "T", "P"]);
  return [figure(size) + prefix, unit];
};

/** @type {(unit: string) => Format} */
export const plain = (unit) => (value) => [figure(value), unit];

/** @type {Format} */
export function cpus(value) {
  if (value > 0 && value < 0.0005) return ["<0.001", "CPUs"];
  return [value === 0 ? "0" : value.toFixed(value < 10 ? 3 : 2), "CPUs"];
}

/** @type {Format} */
export function percent(share) {
  if (share > 0 && share < 0.005) return ["<1", "%"];
  return [(share * 100).toFixed(0), "%"];
}

/**
 * For limits and axes, whose values are round: without zeros after the point.
 * @type {(format: Format) => Format}
 */
export const round = (format) => (value) => {
  const [size, unit] = format(value);
  return [size.replace(/(\.\d*?)0+(?!\d)/, "$1").replace(/\.(?!\d)/, ""), unit];
};

/** @type {(format: Format) => Format} */
export const unitless = (format) => (value) => [format(value)[0], ""];

/**
 * Applies `format`, and also handles NaN (not measured) and Infinity (no limit).
 * @param {Format} format
 * @param {number} value
 * @returns {[string, string]}
 */
export function show(format, value) {
  if (Number.isNaN(value)) return [UNMEASURED, ""];
  return value === Infinity ? ["none", ""] : format(value);
}

/**
 * @param {Format} format
 * @param {number} value
 */
export function asText(format, value) {
  const [size, unit] = show(format, value);
  return /^(%|\/|$)/.test(unit) ? size + unit : `${size} ${unit}`;
}

export const clockTime = (/** @type {number} */ time) =>
  new Date(time).toLocaleTimeString([], { hour12: false });

export function duration(/** @type {number} */ seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
