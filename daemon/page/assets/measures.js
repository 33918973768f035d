// The keys of the values that the daemon sends. Throughout the page, NaN means "not measured".

/** The labels of the waits for a CPU, by key. */
export const WAITS = {
  "wait:neighbor": "neighbours", "wait:own_limit": "own quota",
  "wait:parent_limit": "parent's quota", "wait:self": "own threads", "wait:system": "system",
  "wait:idle": "waking", "wait:unknown": "unknown",
};

/** The labels of the causes of blocked time, by key. */
export const BLOCKED = {
  "blocked:io": "I/O", "blocked:reclaim": "reclaim", "blocked:memory_high": "memory.high",
  "blocked:dirty_pages": "dirty pages", "blocked:kernel": "kernel", "blocked:stopped": "stopped",
};

/**
 * The keys whose values are limits. The daemon sends 0 for no limit, which the page stores as
 * Infinity.
 */
export const LIMITS = ["cpuLimit", "memoryLimit"];

export const rateKey = (/** @type {string} */ event) => `rate:${event}`;
export const coverageKey = (/** @type {string} */ event) => `coverage:${event}`;
export const metricKey = (/** @type {string} */ metric) => `metric:${metric}`;

/**
 * Whether the event is cpu-clock or task-clock, which count nanoseconds on a CPU. In the root
 * cgroup they include the idle task's time.
 */
export const isClock = (/** @type {string | undefined} */ event) =>
  /^(cpu|task)-clock(:|$)/i.test(event ?? "");
