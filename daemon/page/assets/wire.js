// What the daemon sends. live_writer.cpp and page.cpp write it.

/**
 * Counters are totals, in the units of their Prometheus families. A number that is null or left
 * out was not measured.
 * @typedef {(number | null | undefined)[]} Cells
 */

/** @typedef {{name: string, id: string}} Party */

/**
 * @typedef {object} Holdup
 * @property {string} title
 * @property {number} rank the higher, the worse; above 1 if work was lost and not just time
 * @property {number} [share] of the time
 * @property {string} summary
 * @property {string} evidence
 * @property {string} fix
 * @property {Party[]} [culprits]
 * @property {Party[]} [suspects]
 */

/**
 * @typedef {object} Cgroup
 * @property {string} id
 * @property {"host" | "pod" | "container" | "cgroup"} kind
 * @property {string} [name]
 * @property {boolean} [gone] it was removed, and has only its final counts
 * @property {"container" | "service" | "vm" | "job" | "cgroup"} [workloadKind] if it is a workload
 * @property {string} [workload] its readable name
 * @property {{holdups: Holdup[], unseen: string[]}} [verdict] a workload's, on the last few
 *   seconds, with the worst holdup first
 * @property {string} [image]
 * @property {string} [container]
 * @property {string} [pod]
 * @property {string} [namespace]
 * @property {number} instance differs when the path has been reused
 * @property {Cells} statistics in the order of Live's `statistics`
 * @property {Cells[]} events in the order of Live's `events`: the count, a core event's enabled
 *   and running seconds, and an uncore event's scaling ratio
 */

/** @typedef {{name: string, kind: "software" | "core" | "uncore", counted: boolean}} PerfEvent */

/** @typedef {{operation?: string, event?: string, number?: number}} Step */

/**
 * @typedef {object} Metric
 * @property {string} group
 * @property {string} name
 * @property {string} unit
 * @property {string} description
 * @property {Step[]} steps its formula, in postfix order
 */

/**
 * @typedef {object} Live
 * @property {string} [host]
 * @property {string} version
 * @property {string} run changes when the daemon restarts
 * @property {number} seconds when the reading began, on the daemon's monotonic clock
 * @property {string[]} collectors those that are on
 * @property {string[]} statistics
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
 * Whether rates can be taken between the two.
 * @param {Live} earlier
 * @param {Live} later
 */
export const continues = (earlier, later) =>
  earlier.run === later.run && later.seconds > earlier.seconds &&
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

export const fetchLive = () => /** @type {Promise<Live>} */ (fetchJson("live.json"));

export const fetchStatus = () => /** @type {Promise<Finding[]>} */ (fetchJson("status.json"));
