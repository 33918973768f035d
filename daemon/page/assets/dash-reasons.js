// Why a column of the table may show a dash, which means "not measured".

import { metricKey } from "./measures.js";

/**
 * @typedef {object} DashReason
 * @property {string} title
 * @property {string} collector the collector that the column needs
 * @property {RegExp} findings matches "TOPIC: TEXT" of the findings that explain the dash
 * @property {string} otherwise the reason to show if no finding matches
 * @property {string} fix
 */

/** @type {DashReason} */
const DISK = {
  title: "Disk", collector: "diskio", findings: /block I\/O|the diskio collector/,
  otherwise: "The kernel lists no disk for this cgroup: it has done no block I/O, or its parent " +
    "has not given it the io controller.",
  fix: "None if it uses only the page cache or the network. With systemd, set IOAccounting=yes.",
};

/** @type {DashReason} */
const NETWORK = {
  title: "Network", collector: "network", findings: /^runtimes: no name/,
  otherwise: "Only the host and containers with a network of their own have traffic. A pod's " +
    "containers share its sandbox's.",
  fix: "Look at the pod's row, or the host's.",
};

/** @type {Map<string, DashReason>} by the column's key */
export const DASH_REASONS = new Map([
  ["read", DISK], ["written", DISK], ["received", NETWORK], ["sent", NETWORK],
  [metricKey("instructions_per_cycle"), {
    title: "IPC", collector: "perf",
    findings: /^(permissions|descriptors):|^events: .*\b(cycles|instructions)\b/,
    otherwise: "Either cycles and instructions are not among the events, or the cgroup did not " +
      "run between the last two readings.",
    fix: "To count them, start cgmeter with --perf.groups=ipc.",
  }],
]);
