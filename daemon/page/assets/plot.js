// SVG paths through values that have gaps.

/** Plots are drawn in a square of this size, which CSS stretches. */
export const SIZE = 1000;
export const STRETCHED = {
  viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none", "aria-hidden": "true",
};

/** The largest measured value, but at least `floor`. */
export const peakOf = (/** @type {number[]} */ values, floor = 0) =>
  Math.max(floor, ...values.filter(Number.isFinite));

/**
 * A line that breaks where nothing was measured, and the area below it.
 * @param {number[]} values
 * @param {(index: number) => number} xOf from 0 to 1
 * @param {number} top the value at the upper edge
 * @param {number} bottom the value at the lower edge
 */
export function paths(values, xOf, top, bottom = 0) {
  const yOf = (/** @type {number} */ value) => Math.round(SIZE * (top - value) / (top - bottom));
  let line = "";
  let area = "";
  values.forEach((value, index) => {
    if (!Number.isFinite(value)) return;
    const x = Math.round(SIZE * xOf(index));
    if (!Number.isFinite(values[index - 1])) {
      line += `M${x},${yOf(value)}`;
      area += `M${x},${yOf(0)}`;
    }
    line += `L${x},${yOf(value)}`; // also for the first, so that a lone value shows as a dot
    area += `L${x},${yOf(value)}`;
    if (!Number.isFinite(values[index + 1])) area += `V${yOf(0)}Z`;
  });
  return { line, area };
}

/**
 * The next round number that is not below `value`.
 * @param {number} value above zero
 * @param {boolean} binary round in KiB, MiB and so on
 */
export function roundUp(value, binary) {
  if (binary) return 2 ** Math.ceil(Math.log2(value));
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * ([1, 2, 3, 4, 6, 8].find((step) => step * decade >= value) ?? 10);
}
