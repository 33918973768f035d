// Which cgroups the table lists, and in what order.

import { hasName } from "./names.js";
import { matchesAll } from "./search.js";

/** @typedef {import("./track.js").Track} Track */

/**
 * @typedef {object} Row
 * @property {Track} track
 * @property {boolean} [nested] it is indented below its pod
 * @property {boolean} [expanded] only for a pod with containers
 */

/**
 * @typedef {object} Query
 * @property {string} show "pods", "containers" or "cgroups"
 * @property {string} filter words that must all occur
 * @property {string} sort
 * @property {number} sortTick the reading whose values give the order
 * @property {Set<string>} collapsed ids of pods
 */

/**
 * A pod's total would hide one container that is at its limit. So for these keys a pod is
 * represented by the worst value among itself and its containers.
 */
const BY_WORST_MEMBER = ["heldBack", "throttled", "cpuWait", "memoryShare"];

/**
 * The track whose value stands for a pod when it is ranked or folded: one of its containers, or
 * itself.
 * @param {Track} track
 * @param {string} key
 * @param {number} [tick]
 */
export function representative(track, key, tick) {
  if (!BY_WORST_MEMBER.includes(key)) return track;
  return track.members.reduce((worst, member) => {
    const [value, highest] = [member.at(key, tick), worst.at(key, tick)];
    return value > highest || (Number.isNaN(highest) && !Number.isNaN(value)) ? member : worst;
  }, track);
}

const collator = new Intl.Collator("en", { numeric: true });

/** @type {(a: Track, b: Track) => number} */
const byName = (a, b) =>
  collator.compare(a.names.title, b.names.title) || collator.compare(a.names.place, b.names.place);

/**
 * In either direction, unmeasured values sort last.
 * @param {Track[]} tracks
 * @param {Query} query
 */
function sorted(tracks, { show, sort, sortTick }) {
  const direction = sort.startsWith("-") ? -1 : 1;
  const key = sort.replace(/^-/, "");
  if (key === "name") return [...tracks].sort((a, b) => direction * byName(a, b));
  const ranked = tracks.map((track) => {
    const source = show === "pods" ? representative(track, key, sortTick) : track;
    const value = source.at(key, sortTick);
    return { track, rank: Number.isFinite(value) ? direction * value : Number.MAX_VALUE };
  });
  ranked.sort((a, b) => a.rank - b.rank || byName(a.track, b.track));
  return ranked.map(({ track }) => track);
}

/**
 * @param {Track[]} tracks
 * @param {Query} query
 * @returns {{rows: Row[], matching: number, total: number}} the counts leave out the rows of pods,
 *   of their sandboxes and of what has ended
 */
export function listRows(tracks, query) {
  const words = query.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const grouped = query.show === "pods";
  const matches = (/** @type {Track} */ track) => matchesAll(track, words);
  const candidates = tracks.filter(({ cgroup }) => {
    if (query.show === "cgroups") return !cgroup.summed;
    return grouped ? hasName(cgroup) : cgroup.kind === "container" && !cgroup.sandbox;
  });
  const found = candidates.filter(matches);

  const isHost = (/** @type {Track} */ { cgroup }) => cgroup.kind === "host";
  /** @type {Row[]} */
  const rows = tracks.filter(isHost).filter(matches).map((track) => ({ track }));
  const tops = new Set(found.map((track) => (grouped && track.pod) || track));
  for (const track of sorted([...tops].filter((top) => !isHost(top)), query)) {
    if (!grouped || track.members.length === 0) {
      rows.push({ track });
      continue;
    }
    const expanded = !query.collapsed.has(track.cgroup.id);
    rows.push({ track, expanded });
    for (const member of expanded ? sorted(track.members.filter(matches), query) : []) {
      rows.push({ track: member, nested: true });
    }
  }
  const count = (/** @type {Track[]} */ list) =>
    list.filter(({ cgroup }) => !cgroup.gone && (!grouped || !cgroup.sandbox)).length;
  return { rows, matching: count(found), total: count(candidates) };
}
