// Which charts a cgroup has.

import * as format from "./format.js";
import { BLOCKED, WAITS, coverageKey, isClock, metricKey, rateKey } from "./measures.js";
import { printable } from "./names.js";

/** @typedef {import("./chart.js").ChartSpec} ChartSpec */
/** @typedef {import("./track.js").Track} Track */

const lines = (/** @type {Record<string, string>} */ labels) =>
  Object.entries(labels).map(([key, label]) => ({ key, label }));

const TRAFFIC = { format: format.bytesPerSecond, binary: true, smallestTop: 1024 };

/** @param {Track} track */
function whyNotThrottled(track) {
  const isLimited = (/** @type {Track} */ each) => Number.isFinite(each.at("cpuLimit"));
  if (track.at("cpuLimit") !== Infinity) return undefined;
  if (track.members.some(isLimited)) return "Its containers have the CPU limits";
  if (track.pod && isLimited(track.pod)) return "Its pod has the CPU limit";
  return track.at("wait:parent_limit") > 0 ? "A parent has the CPU limit" : "No CPU limit";
}

/**
 * @param {Track} track
 * @returns {ChartSpec[]}
 */
function resourceCharts(track) {
  const joined = track.pod && !track.series.has("received");
  /** @type {ChartSpec} */
  const waits = {
    title: "Waiting for a CPU", help: "Threads that were ready and not running, by the cause",
    format: format.unitless(format.cpus), smallestTop: 0.01, lines: lines(WAITS), stacked: true,
  };
  const blocked = {
    ...waits, title: "Blocked", lines: lines(BLOCKED),
    help: "Threads that had work and slept, or reclaimed memory, by the cause",
  };
  return [
    ...(track.cgroup.workload ? [waits, blocked] : []),
    { title: "CPU", help: "CPU seconds per second", format: format.cpus, smallestTop: 0.01,
      lines: lines({ cpu: "used", system: "in the kernel" }), limitKey: "cpuLimit" },
    { title: "Throttling", help: "Share of the quota periods in which the quota ran out",
      format: format.percent, smallestTop: 1, lines: lines({ throttled: "periods throttled" }),
      absence: whyNotThrottled(track) },
    { title: "Pressure", help: "Share of the time in which some task waited",
      format: format.percent, smallestTop: 0.1,
      lines: lines({ cpuWait: "CPU", memoryWait: "memory", ioWait: "I/O" }) },
    { title: "Memory", help: "The working set is the memory in use, less the inactive page cache",
      format: format.bytes, binary: true, smallestTop: 2 ** 20, limitKey: "memoryLimit",
      lines: lines({ memory: "working set", cache: "cache" }) },
    { title: "Disk", help: "Stacked devices count once",
      lines: lines({ read: "read", written: "write" }), ...TRAFFIC },
    { title: "Network", help: "Bonds and bridges count once",
      lines: lines({ received: "in", sent: "out" }),
      absence: joined ? "Not measured; a pod's containers share its network" : undefined,
      ...TRAFFIC },
  ];
}

/**
 * @param {import("./wire.js").PerfEvent} event
 * @param {boolean} onHost
 * @returns {ChartSpec}
 */
function eventChart({ name, kind, counted }, onHost) {
  const help = kind === "software" ? "Per second" : "Per second, scaled up to full coverage";
  return {
    title: printable(name) + (onHost && isClock(name) ? " (with idle time)" : ""),
    help: isClock(name) ? "CPU seconds per second; low for work that wakes often" : help,
    format: isClock(name) ? (value) => format.cpus(value / 1e9) : format.counted("/s"),
    smallestTop: isClock(name) ? 1e7 : 1,
    lines: [{ key: rateKey(name), label: "" }],
    coverageKey: coverageKey(name),
    absence: counted ? undefined : "Not counted on this host; see Status",
  };
}

/**
 * @param {import("./wire.js").Metric} metric
 * @returns {ChartSpec}
 */
function metricChart({ group, name, unit, description }) {
  const [counted, plain] = [format.counted, format.plain].map((make) => make(printable(unit)));
  return {
    title: name,
    help: printable(`${description} From the group ${group}.`),
    format: (value) => (Math.abs(value) < 1e4 ? plain : counted)(value),
    lines: [{ key: metricKey(name), label: "" }],
  };
}

/**
 * @param {import("./wire.js").Live} live
 * @param {Track} track
 * @returns {{title: string, charts: ChartSpec[]}[]}
 */
export function chartSections(live, track) {
  const onHost = track.cgroup.kind === "host";
  const events = live.events.filter(({ kind }) => onHost || kind !== "uncore");
  return [
    { title: "Resources", charts: resourceCharts(track) },
    { title: "Perf counters", charts: events.map((event) => eventChart(event, onHost)) },
    { title: "Derived from the counters", charts: live.metrics.map(metricChart) },
  ].filter(({ charts }) => charts.length > 0);
}
