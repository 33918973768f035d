// What held a workload back, in the sentences of `cgmeter why`.

import { linkTo } from "./address.js";
import { html } from "./dom.js";
import { printable } from "./names.js";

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
    html("p", { class: "aside" }, printable(evidence.join(" "))),
    ...links("Culprits", culprits),
    ...links("Suspects", suspects),
    html("p", {}, printable(`Fix: ${fix}`)));

/** @param {import("./wire.js").Cgroup["verdict"]} verdict */
export function makeVerdict(verdict) {
  const element = html("div", { id: "verdict" });
  if (!verdict) return element;
  const { verdicts: holdups, cannot_see: unseen } = verdict;
  const nothing = `Nothing ${unseen.length > 0 ? "that can be seen here " : ""}held it back.`;
  element.append(
    html("h3", {}, "Why it is slow"),
    holdups.length > 0 ? html("ol", {}, ...holdups.map(describe)) : html("p", {}, nothing),
    ...unseen.map((what) => html("p", { class: "aside" }, `Can't see ${what} here.`)));
  return element;
}
