// What the filter's words match.

/** A shorter word is not matched against IDs, because it would match some of them by chance. */
const SHORTEST_ID_PREFIX = 6;
/** A container's ID or an image's digest, whole or shortened, and a pod's UID. */
const IDS = /[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{64}|\b[0-9a-f]{12}\b/g;

/**
 * Whether every word matches one of the track's names, its image, or the start of an ID. A word
 * with a slash may also match the path.
 * @param {import("./track.js").Track} track
 * @param {string[]} words in lower case
 */
export function matchesAll({ cgroup, names }, words) {
  if (words.length === 0) return true;
  // The title "sandbox" is made up by this page, and a search for "db" should not match it.
  const title = cgroup.sandbox ? "" : names.title;
  const workload = cgroup.sandbox ? "" : names.workload;
  const shown = [title, names.place, names.image, workload].join("\n").toLowerCase();
  const text = shown.replace(IDS, "\n");
  const path = cgroup.id.toLowerCase();
  const ids = `${path}\n${shown}`.match(IDS) ?? [];
  return words.every((word) =>
    text.includes(word) ||
    (cgroup.sandbox && word.length > 3 && names.title.startsWith(word)) ||
    (word.length >= SHORTEST_ID_PREFIX &&
      ids.some((id) => id.startsWith(word) || (word.includes(id) && shown.includes(word)))) ||
    (word.includes("/") && path.includes(word)));
}
