// What held a workload back, in the sentences of `cgmeter why`.

import { linkTo } from "./address.js";
import { html } from "./dom.js";
import { printable } from "./names.js";

const ONLY_WHY_SEES =
  "Only cgmeter why, on the host, looks at locks, upstreams, listen queues and single threads.";

const aside = (/** @type {string} */ text) => html("p", { class: "aside" }, printable(text));

/**
 * @param {string} label
 * @param {import("./wire.js").Contributor[]} contributors
 */
function links(label, contributors) {
  const anchors = contributors.map(({ workload, id }) =>
    html("a", { href: linkTo({ cgroup: id }) }, printable(workload)));
  return anchors.length > 0 ? [html("p", {}, `${label}: `, ...anchors)] : [];
}

/** @param {import("./wire.js").Holdup} holdup */
const describe = ({ summary, evidence, fix, culprits, suspects }) =>
  html("li", {},
    html("p", {}, html("b", {}, printable(summary))),
    aside(evidence.join(" ")),
    ...links("Culprits", culprits),
    ...links("Suspects", suspects),
    html("p", {}, printable(`Fix: ${fix}`)));

/** @param {import("./wire.js").Cgroup["verdict"]} verdict */
export function makeVerdict(verdict) {
  const element = html("div", { id: "verdict" });
  if (!verdict) return element;
  const { verdicts: holdups, notes, cannot_see: unseen } = verdict;
  const nothing = "Found nothing to fix in what can be seen here.";
  element.append(
    html("h3", {}, "Why it is slow"),
    holdups.length > 0 ? html("ol", {}, ...holdups.map(describe)) : html("p", {}, nothing),
    ...[...notes, ...unseen.map((what) => `Can't see ${what} here.`), ONLY_WHY_SEES].map(aside));
  return element;
}
