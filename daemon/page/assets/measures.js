// The keys of the values that the daemon sends. Throughout the page, NaN means "not measured".

/** The labels of the waits for a CPU, by key. */
export const WAITS = {
  "wait:neighbor": "neighbours", "wait:own_limit": "own quota",
  "wait:parent_limit": "parent's quota", "wait:self": "own threads", "wait:system": "system",
  "wait:idle": "waking", "wait:unknown": "unknown",
};

/** The page takes a limit for Infinity where there is none. */
export const LIMITS = ["cpuLimit", "memoryLimit"];

export const rateKey = (/** @type {string} */ event) => `rate:${event}`;
export const coverageKey = (/** @type {string} */ event) => `coverage:${event}`;
export const metricKey = (/** @type {string} */ metric) => `metric:${metric}`;

/** These count nanoseconds on a CPU. In the root cgroup, that includes the idle task's. */
export const isClock = (/** @type {string | undefined} */ event) =>
  /^(cpu|task)-clock(:|$)/i.test(event ?? "");
