// What to call a cgroup.

/** @typedef {import("./wire.js").Cgroup} Cgroup */

/** Escapes control characters, line breaks and the characters that reorder text. */
export const printable = (/** @type {string} */ text) =>
  text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (character) =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

const shortenIds = (/** @type {string} */ text) =>
  text.replace(/([0-9a-f]{12})[0-9a-f]{52}/g, "$1");

/** Whether the cgroup is a container, a service, a virtual machine or a job. */
export const hasName = (/** @type {Cgroup} */ { kind, workloadKind = "cgroup" }) =>
  kind === "container" || workloadKind !== "cgroup";

/** @param {Cgroup} cgroup */
function titleOf(cgroup) {
  if (cgroup.kind === "host") return "Host";
  if (cgroup.sandbox) return "sandbox";
  if (cgroup.kind === "cgroup" && hasName(cgroup)) return shortenIds(cgroup.workload ?? "");
  const known = cgroup.kind === "pod" ? cgroup.pod : cgroup.container ?? cgroup.name;
  return shortenIds(known ?? cgroup.id.slice(cgroup.id.lastIndexOf("/") + 1));
}

/** @param {Cgroup} cgroup */
function placeOf({ kind, id, pod, namespace, image }) {
  if (kind === "host") return "all cgroups";
  if (kind === "pod" && namespace) return namespace;
  if (pod) return namespace ? `${namespace}/${pod}` : pod;
  return shortenIds(image ?? id.slice(0, id.lastIndexOf("/")));
}

/**
 * `place` distinguishes cgroups with the same `title`.
 * @param {Cgroup} cgroup
 */
export function namesOf(cgroup) {
  const title = printable(titleOf(cgroup)) + (cgroup.gone ? " (ended)" : "");
  const place = printable(placeOf(cgroup));
  const image = printable(shortenIds(cgroup.image ?? ""));
  const { namespace, pod, container, workload = "" } = cgroup;
  // As verdicts print it.
  const whole = pod ? [namespace, pod, container].filter(Boolean).join("/") : workload;
  return { title, place, image, workload: printable(shortenIds(whole)) };
}
