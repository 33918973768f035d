// What held a workload back, in the sentences of `cgmeter why`.

import { linkTo } from "./address.js";
import { html } from "./dom.js";
import { printable } from "./names.js";

const ONLY_WHY_SEES =
  "Only cgmeter why, on the host, looks at locks, upstreams, listen queues and single threads.";

const aside = (/** @type {string} */ text) => html("p", { class: "aside" }, printable(text));

/** @typedef {import("./track.js").Track} Track */
/** @typedef {(id: string) => boolean} IsReported */

/**
 * In the order of the names, so that no link moves away under the pointer.
 * @param {string} label
 * @param {import("./wire.js").Contributor[]} contributors
 * @param {IsReported} isReported
 */
function links(label, contributors, isReported) {
  const names = [...contributors].sort((a, b) => a.workload.localeCompare(b.workload))
    .map(({ workload, id }) => (isReported(id)
      ? html("a", { href: linkTo({ cgroup: id }) }, printable(workload))
      : html("span", {}, `${printable(workload)} (not reported)`)));
  return names.length > 0 ? [html("p", { class: "names" }, `${label}: `, ...names)] : [];
}

/**
 * @param {import("./wire.js").Verdict} verdict
 * @param {IsReported} isReported
 */
function describe({ verdicts: holdups, notes, cannot_see: unseen }, isReported) {
  const items = holdups.map(({ title, summary, evidence, fix, culprits, suspects }) =>
    html("li", { class: title.replace(/\W/g, "-") },
      html("p", {}, html("b", {}, printable(summary))),
      ...links("Culprits", culprits, isReported),
      ...links("Suspects", suspects, isReported),
      aside(evidence.join(" ")),
      html("p", {}, printable(`Fix: ${fix}`))));
  const nothing = "Found nothing to fix in what can be seen here.";
  return [items.length > 0 ? html("ol", {}, ...items) : html("p", {}, nothing),
    ...[...notes, ...unseen.map((what) => `Can't see ${what} here.`)].map(aside)];
}

/**
 * A pod has the verdicts of its containers, first those that are held back.
 * @param {Track | undefined} track
 * @param {IsReported} isReported
 */
export function makeVerdict(track, isReported) {
  const judged = (track ? [track, ...track.members] : []).filter(
    ({ cgroup }) => cgroup.verdict && (cgroup === track?.cgroup || !cgroup.sandbox));
  const isHeldBack = (/** @type {Track} */ { cgroup }) => Number(Boolean(cgroup.heldBackBy));
  const parts = judged.sort((a, b) => isHeldBack(b) - isHeldBack(a)).flatMap((each) => {
    const { id, verdict } = each.cgroup;
    const link = html("a", { href: linkTo({ cgroup: id }) }, each.names.title);
    const heading = each === track ? [] : [html("h4", {}, link)];
    return verdict ? [...heading, ...describe(verdict, isReported)] : [];
  });
  if (parts.length === 0) return html("div");
  return html("div", {}, html("h3", {}, "Why it is slow"), ...parts, aside(ONLY_WHY_SEES));
}
