// The readings since the page was opened. The daemon keeps none.

import { measure } from "./measures.js";
import { CAPACITY, Track } from "./track.js";

/** @typedef {import("./wire.js").Cgroup} Cgroup */
/** @typedef {import("./wire.js").Live} Live */

/** The values that are summed over a pod's containers if the pod has none of its own. */
const FROM_SANDBOX = ["received", "sent"];
const FROM_ALL = [...FROM_SANDBOX, "cpu", "system", "memory", "cache", "read", "written"];

/** After a longer gap the charts start anew, as it would leave the new readings no room. */
const LONGEST_GAP_MS = 60000;

const podName = (/** @type {Cgroup} */ { namespace, pod }) => `${namespace}/${pod}`;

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
    /** @type {Map<string, Track>} those that it has only final counts of */
    this.gone = new Map();
  }

  /** @param {import("./poller.js").Arrival} arrival */
  add({ live, time, afterGap }) {
    const earlier = new Map([...this.tracks, ...this.gone]);
    if (afterGap && this.live) this.addGap(time, earlier);
    const seconds = afterGap || !this.live ? NaN : live.seconds - this.live.seconds;
    this.tracks = new Map();
    this.gone = new Map();
    this.live = live;
    this.addTick(time);
    if (!afterGap) this.latestRatesTick = this.tick;

    for (const cgroup of live.cgroups) {
      const known = earlier.get(cgroup.id)?.cgroup;
      const before = !afterGap && known?.instance === cgroup.instance ? known : undefined;
      const track = this.advance(cgroup, earlier);
      for (const [key, value] of measure(live, cgroup, before, seconds)) track.record(key, value);
    }
    this.groupByPod(earlier);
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

  /**
   * @private
   * @param {Cgroup} cgroup
   * @param {Map<string, Track>} earlier
   */
  advance(cgroup, earlier) {
    const track = earlier.get(cgroup.id) ?? new Track(cgroup);
    track.advance(this.tick, cgroup);
    (cgroup.gone ? this.gone : this.tracks).set(cgroup.id, track);
    return track;
  }

  /**
   * @private
   * @param {Map<string, Track>} earlier
   */
  groupByPod(earlier) {
    // The living come first, so that a pod is made up as gone only if all of it has gone.
    const all = [...this.tracks.values(), ...this.gone.values()];
    const pods = all.filter(({ cgroup }) => cgroup.kind === "pod");
    const byName = new Map([...pods].reverse().map((pod) => [podName(pod.cgroup), pod]));
    for (const track of all.filter(({ cgroup }) => cgroup.kind === "container")) {
      const { id, pod: name, namespace } = track.cgroup;
      const parentId = id.slice(0, id.lastIndexOf("/"));
      const parent = this.tracks.get(parentId) ?? this.gone.get(parentId);
      const key = podName(track.cgroup);
      if (parent?.cgroup.kind === "pod") {
        track.pod = parent;
      } else if (name) {
        track.pod = byName.get(key);
        if (!track.pod) { // the daemon's filters leave the pod's own cgroup out
          track.pod = this.advance({
            id: `pod:${key}`, kind: "pod", pod: name, namespace,
            instance: 0, statistics: [], events: [], gone: track.cgroup.gone,
          }, earlier);
          track.pod.summed = true;
          byName.set(key, track.pod);
          pods.push(track.pod);
        }
      }
      if (!track.cgroup.gone) track.pod?.members.push(track);
      if (track.at("oomKills") > 0) track.pod?.memberKills.set(id, track.at("oomKills"));
    }
    pods.forEach(addUpMembers);
  }
}

/** @param {Track} pod */
function addUpMembers(pod) {
  for (const key of pod.summed ? FROM_ALL : FROM_SANDBOX) {
    const parts = pod.members.map((member) => member.at(key)).filter(Number.isFinite);
    if (parts.length > 0 && Number.isNaN(pod.at(key))) {
      pod.record(key, parts.reduce((sum, part) => sum + part));
    }
  }
}
