// What `cgmeter check` says about the running daemon.

import { currentAddress } from "./address.js";
import { DASH_REASONS } from "./dash-reasons.js";
import { byId, html, setAttribute, setText } from "./dom.js";
import { clockTime, plural } from "./format.js";
import { fetchStatus } from "./wire.js";

/** @typedef {import("./wire.js").Finding} Finding */

const LEVEL_NAMES = { ok: "OK", note: "Note", warning: "Warning", failure: "Failure" };
const URGENCY = { ok: 0, note: 0, warning: 1, failure: 2 };

/** @type {Finding[]} */
let findings = [];

/** @param {Finding} finding */
function findingRow({ level, topic, text, fix }) {
  const description = html("td", {}, html("p", {}, text));
  if (fix) description.append(html("p", { class: "fix" }, html("b", {}, "Fix: "), fix));
  return html("tr", {},
    html("td", {}, html("span", { class: `level ${level}` }, LEVEL_NAMES[level])),
    html("th", { scope: "row" }, topic),
    description);
}

/**
 * Replaces the page's element that has the same id, unless the two are equal. Replacing it would
 * clear the selection of a user who is copying a fix.
 */
function show(/** @type {Element} */ element) {
  if (!element.isEqualNode(byId(element.id))) byId(element.id).replaceWith(element);
}

/**
 * @param {import("./dash-reasons.js").DashReason} reason
 * @param {string[]} collectors
 * @returns {Finding[]}
 */
function reasonsFor({ collector, findings: pattern, otherwise, fix }, collectors) {
  if (!collectors.includes(collector)) {
    return [{ level: "note", topic: "settings", text: `The ${collector} collector is off.`,
      fix: `Start cgmeter with --collector.${collector}.` }];
  }
  const found = findings.filter(({ level, topic, text }) =>
    level !== "ok" && pattern.test(`${topic}: ${text}`));
  if (found.length === 0) return [{ level: "note", topic: collector, text: otherwise, fix }];
  return found.map((finding) => ({ ...finding, fix: finding.fix || fix }));
}

/**
 * Explains, above the findings, why the column that the URL names shows a dash.
 * @param {import("./wire.js").Live | undefined} live
 */
export function explainDash(live) {
  const reason = DASH_REASONS.get(currentAddress().column);
  const parts = reason && live && findings.length > 0 ? [
    html("h3", {}, `Why ${reason.title} has a dash`),
    html("table", {}, html("tbody", {}, ...reasonsFor(reason, live.collectors).map(findingRow))),
    html("h3", {}, "All findings"),
  ] : [];
  show(html("div", { id: "dash-reason" }, ...parts));
}

export async function refreshStatus() {
  const summary = byId("status-summary");
  try {
    findings = await fetchStatus();
  } catch (error) {
    setText(summary, `Not checked: the daemon ${error instanceof Error ? error.message : error}.`);
    return;
  }
  const [failures, warnings] = ["failure", "warning"].map((wanted) =>
    findings.filter(({ level }) => level === wanted).length);
  const counts = `${plural(failures, "failure")} and ${plural(warnings, "warning")}`;
  setText(summary, `${counts}, checked at ${clockTime(Date.now())}`);
  findings.sort((a, b) => URGENCY[b.level] - URGENCY[a.level]);
  show(html("tbody", { id: "findings" }, ...findings.map(findingRow)));

  const badge = byId("status-badge");
  badge.hidden = failures + warnings === 0;
  setText(badge, String(failures + warnings));
  setAttribute(badge, "class", `level ${failures > 0 ? "failure" : "warning"}`);
  setAttribute(badge, "title", counts);
}
