// Turns two readings of a cgroup into the values that the page shows. Throughout the page,
// NaN means "not measured", and propagates to whatever is computed from it.

import { evaluate } from "./formula.js";

/** @typedef {import("./wire.js").Cgroup} Cgroup */
/** @typedef {import("./wire.js").Live} Live */

/** The labels of the waits for a CPU, by statistic. */
export const WAITS = {
  neighborWait: "neighbours", ownLimitWait: "own quota", parentLimitWait: "parent's quota",
  selfWait: "own threads", systemWait: "system", idleWait: "waking", unknownWait: "unknown",
};

const RATES = ["cpu", "system", "read", "written", "received", "sent", ...Object.keys(WAITS)];
const SHARES_OF_TIME = ["cpuWait", "memoryWait", "ioWait"];
const LEVELS = ["memory", "cache", "oomKills"];

// The names of the perf values. Their colons keep them apart from the statistics.
export const rateKey = (/** @type {string} */ event) => `rate:${event}`;
export const coverageKey = (/** @type {string} */ event) => `coverage:${event}`;
export const metricKey = (/** @type {string} */ metric) => `metric:${metric}`;

/** These count nanoseconds on a CPU. In the root cgroup, that includes the idle task's. */
export const isClock = (/** @type {string | undefined} */ event) =>
  /^(cpu|task)-clock(:|$)/i.test(event ?? "");

/**
 * @param {Live} live
 * @param {Cgroup | undefined} cgroup
 * @param {string} name
 */
export function statistic(live, cgroup, name) {
  return cgroup?.statistics[live.statistics.indexOf(name)] ?? NaN;
}

/** A counter that decreased was reset at an unknown time, so its increase is unknown. */
const increase = (/** @type {number} */ from, /** @type {number} */ to) =>
  to >= from ? to - from : NaN;

/**
 * @param {Live} live
 * @param {Cgroup} now
 * @param {Cgroup | undefined} before
 * @param {number} seconds
 * @param {Map<string, number>} values
 */
function measureEvents(live, now, before, seconds, values) {
  /** @type {Map<string, number>} */
  const rates = new Map();
  live.events.forEach(({ name, kind }, index) => {
    const [count, enabled, running] = [0, 1, 2].map((cell) =>
      increase(before?.events[index][cell] ?? NaN, now.events[index][cell] ?? NaN));
    // A core event has no coverage while its cgroup is idle; its count is then a true zero.
    let coverage = Number.isNaN(count) ? NaN : 1;
    if (kind === "core") coverage *= Math.min(running / enabled, 1);
    if (kind === "uncore") coverage *= now.events[index][3] ?? NaN;
    const rate = coverage === 0 ? NaN : count / seconds;
    values.set(rateKey(name), rate).set(coverageKey(name), coverage);
    if (now.kind === "host" && isClock(name)) return;
    rates.set(name, rate);
    if (!rates.has(name.toLowerCase())) rates.set(name.toLowerCase(), rate);
  });
  for (const { name, steps } of live.metrics) values.set(metricKey(name), evaluate(steps, rates));

  const cpuClock = rates.get("cpu-clock") ?? NaN;
  if (Number.isNaN(statistic(live, now, "cpu"))) values.set("cpu", cpuClock / 1e9);
}

/**
 * A limit is Infinity where there is none.
 * @param {Live} live
 * @param {Cgroup} now
 * @param {Cgroup | undefined} before its previous reading, with the same events
 * @param {number} seconds since then
 */
export function measure(live, now, before, seconds) {
  const level = (/** @type {string} */ name) => statistic(live, now, name);
  const gain = (/** @type {string} */ name) => increase(statistic(live, before, name), level(name));

  /** @type {Map<string, number>} */
  const values = new Map();
  for (const name of RATES) values.set(name, gain(name) / seconds);
  // A reading takes a while, so a counter's interval may be a little longer than `seconds`.
  for (const name of SHARES_OF_TIME) values.set(name, Math.min(gain(name) / seconds, 1));
  for (const name of LEVELS) values.set(name, level(name));

  const quota = Number.isNaN(level("quota")) ? Infinity : level("quota");
  values.set("cpuLimit", quota / level("period"));
  const periods = gain("periods");
  values.set("throttled", periods === 0 ? 0 : gain("throttledPeriods") / periods);

  const memoryLimit = level("memoryLimit") === 0 ? Infinity : level("memoryLimit");
  values.set("memoryLimit", memoryLimit);
  values.set("memoryShare", memoryLimit === Infinity ? NaN : level("memory") / memoryLimit);

  if (now.verdict) values.set("heldBack", now.verdict.holdups[0]?.rank ?? 0);

  measureEvents(live, now, before, seconds, values);
  return values;
}
