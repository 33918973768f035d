// The readings since the page was opened. The daemon keeps none.

import { measure } from "./measures.js";
import { CAPACITY, Track } from "./track.js";

/** @typedef {import("./wire.js").Cgroup} Cgroup */
/** @typedef {import("./wire.js").Live} Live */

/** The values that are summed over a pod's containers if the pod has none of its own. */
const FROM_SANDBOX = ["received", "sent"];
const FROM_ALL = [...FROM_SANDBOX, "cpu", "system", "memory", "cache", "read", "written"];

const eventNames = (/** @type {Live} */ live) => JSON.stringify(live.events);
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
  }

  /**
   * @param {Live} live
   * @param {number} time
   * @param {boolean} afterGap if true, no rates are computed from the previous reading
   */
  add(live, time, afterGap) {
    const last = this.live;
    const continues = last && !afterGap && last.run === live.run && live.seconds > last.seconds &&
      eventNames(last) === eventNames(live);
    const seconds = continues ? live.seconds - last.seconds : NaN;
    const earlier = this.tracks;
    this.tracks = new Map();
    this.live = live;
    this.tick += 1;
    if (continues) this.latestRatesTick = this.tick;
    this.times = [...this.times.slice(1 - CAPACITY), time];

    for (const cgroup of live.cgroups) {
      const known = earlier.get(cgroup.id)?.cgroup;
      const before = continues && known?.instance === cgroup.instance ? known : undefined;
      const track = this.advance(cgroup, earlier);
      for (const [key, value] of measure(live, cgroup, before, seconds)) track.record(key, value);
    }
    this.groupByPod(earlier);
  }

  /**
   * @private
   * @param {Cgroup} cgroup
   * @param {Map<string, Track>} earlier
   */
  advance(cgroup, earlier) {
    const track = earlier.get(cgroup.id) ?? new Track(cgroup);
    track.advance(this.tick, cgroup);
    this.tracks.set(cgroup.id, track);
    return track;
  }

  /**
   * @private
   * @param {Map<string, Track>} earlier
   */
  groupByPod(earlier) {
    const all = [...this.tracks.values()];
    const pods = all.filter(({ cgroup }) => cgroup.kind === "pod");
    const byName = new Map(pods.map((pod) => [podName(pod.cgroup), pod]));
    for (const track of all.filter(({ cgroup }) => cgroup.kind === "container")) {
      const { id, pod: name, namespace } = track.cgroup;
      const parent = this.tracks.get(id.slice(0, id.lastIndexOf("/")));
      const key = podName(track.cgroup);
      if (parent?.cgroup.kind === "pod") {
        track.pod = parent;
      } else if (name) {
        track.pod = byName.get(key);
        if (!track.pod) { // the daemon's filters leave the pod's own cgroup out
          track.pod = this.advance({
            id: `pod:${key}`, kind: "pod", pod: name, namespace,
            instance: 0, statistics: [], events: [],
          }, earlier);
          track.pod.summed = true;
          byName.set(key, track.pod);
          pods.push(track.pod);
        }
      }
      track.pod?.members.push(track);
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
