// What the daemon sends. live_writer.cpp and page.cpp write it.

/** @typedef {{workload: string, id: string}} Contributor */

/**
 * The part of the schema of `cgmeter why -j` that the page uses.
 * @typedef {object} Holdup
 * @property {string} title
 * @property {number | null} share of the time in which the workload had work
 * @property {string} summary
 * @property {string[]} evidence
 * @property {string} fix
 * @property {Contributor[]} culprits
 * @property {Contributor[]} suspects
 */

/**
 * It covers the last few seconds, and has the worst holdup first.
 * @typedef {{verdicts: Holdup[], notes: string[], cannot_see: string[]}} Verdict
 */

/**
 * @typedef {object} Cgroup
 * @property {string} id
 * @property {"host" | "pod" | "container" | "cgroup"} kind
 * @property {string} [name]
 * @property {boolean} [gone] the cgroup was removed, and has only its final counts
 * @property {"container" | "service" | "vm" | "job" | "cgroup"} [workloadKind] if it is a workload
 * @property {string} [workload] its readable name
 * @property {Verdict} [verdict] only for a workload
 * @property {{name: string, share?: number}} [heldBackBy] the culprit that caused most of the worst
 *   holdup, or else its cause, with the share that is that name's own
 * @property {string} [image]
 * @property {string} [container]
 * @property {string} [pod]
 * @property {string} [namespace]
 * @property {boolean} [sandbox] the container that holds a pod's namespaces
 * @property {string} [podId] the id of a container's pod
 * @property {boolean} [summed] for a pod that has only the sums of its containers
 * @property {number} [started] in seconds since 1970
 * @property {number} [oomKills] with those of all that was ever below the cgroup
 * @property {number} [leastOomKills] where that is not known, the kills in what is reported now
 * @property {number} [cpuSeconds] once the cgroup has gone
 * @property {number} [memoryPeak] once the cgroup has gone
 * @property {(number | null | undefined)[]} values in the order of Live's `keys`. A value that is
 *   null or left out was not measured. A limit is 0 where there is none.
 */

/** @typedef {{name: string, kind: "software" | "core" | "uncore", counted: boolean}} PerfEvent */

/**
 * @typedef {object} Metric
 * @property {string} group
 * @property {string} name
 * @property {string} unit
 * @property {string} description
 */

/**
 * @typedef {object} Live
 * @property {string} [host]
 * @property {string} version
 * @property {string} run changes when the daemon restarts
 * @property {number} milliseconds when the reading began, on the daemon's monotonic clock
 * @property {string[]} collectors those that are on
 * @property {string[]} keys
 * @property {PerfEvent[]} events
 * @property {Metric[]} metrics
 * @property {Cgroup[]} cgroups
 */

/**
 * @typedef {object} Finding
 * @property {"ok" | "note" | "warning" | "failure"} level
 * @property {string} topic
 * @property {string} text
 * @property {string} fix empty if there is nothing to do
 */

const TIMEOUT_MS = 15000;

/**
 * Whether the rates in `later` can extend the charts that end with `earlier`.
 * @param {Live} earlier
 * @param {Live} later
 */
export const continues = (earlier, later) =>
  earlier.run === later.run && later.milliseconds > earlier.milliseconds &&
  JSON.stringify(earlier.events) === JSON.stringify(later.events);

/**
 * Throws an Error whose message completes "The daemon ...".
 * @param {string} name
 * @returns {Promise<unknown>}
 */
async function fetchJson(name) {
  // fetch() refuses a URL with credentials, which the page's own may have.
  const url = new URL(`page/${name}`, location.origin + location.pathname);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  let failure = "can't be reached";
  try {
    const response = await fetch(url, { signal: timeout.signal });
    if (response.ok) {
      failure = "sent an answer that can't be read";
      return await response.json();
    }
    failure = `can't be read: HTTP status ${response.status}`;
  } catch {
    if (timeout.signal.aborted) failure = `did not answer within ${TIMEOUT_MS / 1000} s`;
  } finally {
    clearTimeout(timer);
  }
  throw new Error(failure);
}

/** @param {Live | undefined} previous the rates are over the time since this reading */
export const fetchLive = (previous) => /** @type {Promise<Live>} */ (
  fetchJson(previous ? `live.json?since=${previous.milliseconds}` : "live.json"));

export const fetchStatus = () => /** @type {Promise<Finding[]>} */ (fetchJson("status.json"));
