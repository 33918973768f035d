// Runs the formulas that the daemon has parsed. The page has none of its own for perf events.

/** @type {Record<string, (left: number, right: number) => number>} */
const OPERATIONS = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "<": Math.min,
  ">": Math.max,
};

/**
 * NaN if an event has no rate, or on a division by zero.
 * @param {import("./wire.js").Step[]} steps
 * @param {Map<string, number>} rates per second, by event
 */
export function evaluate(steps, rates) {
  /** @type {number[]} */
  const stack = [];
  for (const { operation, event, number } of steps) {
    let value = event === undefined ? number ?? NaN : rates.get(event) ?? NaN;
    if (operation) {
      const right = stack.pop() ?? NaN;
      value = OPERATIONS[operation](stack.pop() ?? NaN, right);
    }
    if (!Number.isFinite(value)) return NaN;
    stack.push(value);
  }
  return stack[0];
}
