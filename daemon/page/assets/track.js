// One cgroup's values over time.

import { namesOf } from "./names.js";

/** @typedef {import("./wire.js").Cgroup} Cgroup */

/** How many readings are kept. A reading's number is its "tick". */
export const CAPACITY = 150;

export class Track {
  /** @param {Cgroup} cgroup */
  constructor(cgroup) {
    this.cgroup = cgroup;
    this.names = namesOf(cgroup);
    /** @type {Track[]} a pod's containers */
    this.members = [];
    /** @type {Track | undefined} */
    this.pod = undefined;
    this.lastTick = -1;
    /** @type {Map<string, Float32Array>} ring buffers, each created for its first value */
    this.series = new Map();
  }

  /**
   * Starts the next tick, with nothing measured.
   * @param {number} tick
   * @param {Cgroup} cgroup
   */
  advance(tick, cgroup) {
    const naming = /** @type {const} */ (["name", "pod", "image", "workload", "gone"]);
    if (naming.some((key) => cgroup[key] !== this.cgroup[key])) this.names = namesOf(cgroup);
    this.cgroup = cgroup;
    this.members = [];
    this.pod = undefined;
    this.lastTick = tick;
    for (const ring of this.series.values()) ring[tick % CAPACITY] = NaN;
  }

  /**
   * @param {string} key
   * @param {number} value
   */
  record(key, value) {
    if (Number.isNaN(value)) return;
    let ring = this.series.get(key);
    if (!ring) {
      ring = new Float32Array(CAPACITY).fill(NaN);
      this.series.set(key, ring);
    }
    ring[this.lastTick % CAPACITY] = value;
  }

  /** @param {string} key */
  at(key, tick = this.lastTick) {
    const kept = tick >= 0 && tick <= this.lastTick && tick > this.lastTick - CAPACITY;
    return (kept ? this.series.get(key)?.[tick % CAPACITY] : NaN) ?? NaN;
  }

  /**
   * The values of `count` ticks up to `lastTick`, oldest first.
   * @param {string} key
   * @param {number} count
   */
  recent(key, count, lastTick = this.lastTick) {
    return Array.from({ length: count }, (_, i) => this.at(key, lastTick - count + 1 + i));
  }
}
