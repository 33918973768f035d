// The values since the page was opened, for the charts. The daemon keeps only the last few seconds.

import { LIMITS } from "./measures.js";
import { CAPACITY, Track } from "./track.js";

/** @typedef {import("./wire.js").Live} Live */

/**
 * After a gap longer than this the charts are cleared, because the gap would take up most of the
 * time axis.
 */
const LONGEST_GAP_MS = 60000;

export class History {
  constructor() {
    this.tick = -1;
    /** The latest tick that has rates, or else the first. A tick after a gap has no rates. */
    this.latestRatesTick = 0;
    /** @type {number[]} the browser's time of each kept tick, in milliseconds since 1970 */
    this.times = [];
    /** @type {Live | undefined} */
    this.live = undefined;
    /** @type {Map<string, Track>} the cgroups of the latest reading, by id */
    this.tracks = new Map();
    /** @type {Map<string, Track>} the removed cgroups of the latest reading, by id */
    this.gone = new Map();
  }

  /** @param {import("./poller.js").Arrival} arrival */
  add({ live, time, afterGap }) {
    const earlier = new Map([...this.tracks, ...this.gone]);
    if (afterGap && this.live) this.addGap(time, earlier);
    this.tracks = new Map();
    this.gone = new Map();
    this.live = live;
    this.addTick(time);
    if (!afterGap) this.latestRatesTick = this.tick;

    for (const cgroup of live.cgroups) {
      const track = earlier.get(cgroup.id) ?? new Track(cgroup);
      track.advance(this.tick, cgroup);
      (cgroup.gone ? this.gone : this.tracks).set(cgroup.id, track);
      live.keys.forEach((key, index) => {
        const value = cgroup.values[index] ?? NaN;
        track.record(key, value === 0 && LIMITS.includes(key) ? Infinity : value);
      });
    }
    for (const track of this.listed()) {
      const { podId = "" } = track.cgroup;
      track.pod = this.tracks.get(podId) ?? this.gone.get(podId);
      track.pod?.members.push(track);
    }
  }

  /** The cgroups of the latest reading, and the containers that have just ended. */
  listed() {
    const ended = [...this.gone.values()].filter(({ cgroup }) =>
      cgroup.kind === "container" && !cgroup.sandbox && !this.tracks.has(cgroup.id));
    return [...this.tracks.values(), ...ended];
  }

  /**
   * @private
   * @param {number} time
   */
  addTick(time) {
    this.tick += 1;
    this.times = [...this.times.slice(1 - CAPACITY), time];
  }

  /**
   * A tick with no values, at which every line breaks.
   * @private
   * @param {number} until
   * @param {Map<string, Track>} tracks
   */
  addGap(until, tracks) {
    const since = this.times[this.times.length - 1];
    this.addTick((since + until) / 2);
    for (const track of tracks.values()) track.advance(this.tick, track.cgroup);
    if (until - since <= LONGEST_GAP_MS) return;
    this.times = [];
    for (const track of tracks.values()) track.series.clear();
  }
}
