// The table's columns of numbers, and the cells that draw them.

import { linkTo } from "./address.js";
import { DASH_REASONS } from "./dash-reasons.js";
import { html, setAttribute, setText, svg } from "./dom.js";
import * as format from "./format.js";
import { metricKey } from "./measures.js";
import { printable } from "./names.js";
import { STRETCHED, paths, peakOf } from "./plot.js";

/** @typedef {import("./track.js").Track} Track */
/** @typedef {{element: Element, update: (track: Track) => void}} Part */

/**
 * @typedef {object} Column
 * @property {string} key of the value that it shows and sorts by
 * @property {string} group
 * @property {string} title
 * @property {string} help
 * @property {format.Format} format
 * @property {"narrow" | "medium" | "wide" | "text"} width
 * @property {[warning: number, alarm: number]} [thresholds]
 * @property {(key: string) => Part} [graphic]
 * @property {(track: Track) => [text: string, aside: string, title: string]} [words] text to
 *   show in place of the number, if the value was measured
 */

const SPARKLINE_TICKS = 30;

/**
 * @param {number} smallestTop the axis's minimum top, so that noise doesn't fill the graph
 * @returns {(key: string) => Part}
 */
const sparkline = (smallestTop) => (key) => {
  const area = svg("path", { class: "area" });
  const line = svg("path", { class: "line" });
  return {
    element: svg("svg", { class: `sparkline ${key}`, ...STRETCHED }, area, line),
    update(track) {
      const values = track.recent(key, SPARKLINE_TICKS);
      const top = peakOf(values, smallestTop) * 1.1;
      const drawn = paths(values, (index) => index / (SPARKLINE_TICKS - 1), top);
      setAttribute(area, "d", drawn.area);
      setAttribute(line, "d", drawn.line);
    },
  };
};

/** @type {(key: string) => Part} */
function meter(key) {
  const fill = html("span");
  const element = html("span", { class: "meter" }, fill);
  return {
    element,
    update(track) {
      const share = track.at(key);
      element.hidden = Number.isNaN(share);
      fill.style.width = `${Math.min(share || 0, 1) * 100}%`;
    },
  };
}

/** @type {NonNullable<Column["words"]>} */
function mainCause({ cgroup }) {
  const holdup = cgroup.verdict?.verdicts[0];
  if (!holdup) return ["nothing", "", "Found nothing to fix in what can be seen here"];
  const { name = holdup.title, share } = cgroup.heldBackBy ?? {};
  const figure = share === undefined ? "" : format.asText(format.percent, share);
  return [printable(name), figure, printable(holdup.summary)];
}

/** @type {Column[]} */
export const COLUMNS = [
  { key: "heldBack", group: "Why slow", title: "Held back by",
    help: "The main cause, or the neighbour behind most of it, and its share of the time with work",
    format: format.percent, width: "text", thresholds: [0.1, 0.25], words: mainCause },
  { key: "cpu", group: "CPU", title: "CPUs used", help: "CPU seconds per second",
    format: format.unitless(format.cpus), width: "wide", graphic: sparkline(0.05) },
  { key: "cpuLimit", group: "CPU", title: "Limit", help: "The cgroup's own quota, in CPUs",
    format: format.round(format.unitless(format.cpus)), width: "narrow" },
  { key: "throttled", group: "CPU", title: "Throttled",
    help: "Share of the quota periods in which the quota ran out",
    format: format.percent, width: "medium", thresholds: [0.05, 0.25] },
  { key: "cpuWait", group: "CPU", title: "Waiting",
    help: "Share of the time in which some task waited for a CPU",
    format: format.percent, width: "narrow" },
  { key: "memory", group: "Memory", title: "Working set",
    help: "Memory in use, less the inactive page cache",
    format: format.bytes, width: "wide", graphic: sparkline(2 ** 24) },
  { key: "memoryLimit", group: "Memory", title: "Limit", help: "The cgroup's own memory limit",
    format: format.round(format.bytes), width: "narrow" },
  { key: "memoryShare", group: "Memory", title: "Of limit", help: "Working set against the limit",
    format: format.percent, width: "medium", thresholds: [0.8, 0.95], graphic: meter },
  { key: "read", group: "Disk", title: "Read", help: "Read from block devices",
    format: format.bytesPerSecond, width: "medium" },
  { key: "written", group: "Disk", title: "Write", help: "Written to block devices",
    format: format.bytesPerSecond, width: "medium" },
  { key: "received", group: "Network", title: "In", help: "Received from the network",
    format: format.bytesPerSecond, width: "medium" },
  { key: "sent", group: "Network", title: "Out", help: "Sent to the network",
    format: format.bytesPerSecond, width: "medium" },
  { key: metricKey("instructions_per_cycle"), group: "Perf", title: "IPC",
    help: "Instructions per cycle", format: format.plain(""), width: "narrow" },
];

export const startsGroup = (/** @type {Column} */ column) =>
  COLUMNS.find(({ group }) => group === column.group) === column;

/**
 * @param {Column} column
 * @param {number} value
 */
function toneOf({ thresholds: [warning, alarm] = [Infinity, Infinity] }, value) {
  if (!value || value === Infinity) return "quiet";
  if (value >= alarm) return "alarm";
  return value >= warning ? "warning" : undefined;
}

/** @param {Column} column */
export function makeCell(column) {
  const graphic = column.graphic?.(column.key);
  const figure = html("a", { tabindex: "-1" });
  const explained = DASH_REASONS.has(column.key);
  const unit = html("span", { class: "unit" });
  const content = html("div", {}, html("span", { class: "value" }, figure, unit));
  if (graphic) content.prepend(graphic.element);
  const element = html("td", { "data-key": column.key }, content);
  element.classList.toggle("first", startsGroup(column));
  return {
    element,
    /**
     * @param {Track} track
     * @param {string} member if a folded pod's row shows a container's value, that container's name
     */
    update(track, member) {
      const value = track.at(column.key);
      const words = Number.isNaN(value) ? undefined : column.words?.(track);
      const [figureText, unitText] = words ?? format.show(column.format, value);
      setText(figure, figureText);
      setText(unit, unitText);
      setAttribute(element, "data-tone", toneOf(column, value));
      const isLink = explained && Number.isNaN(value);
      const link = isLink ? linkTo({ view: "status", column: column.key }) : undefined;
      setAttribute(figure, "href", link);
      const unmeasured = isLink ? "Not measured; click the dash for the reason" : "Not measured";
      const remarks = [member && `Its worst container: ${member}`, words?.[2]].filter(Boolean);
      setAttribute(element, "title", Number.isNaN(value) ? unmeasured : remarks.join("\n"));
      graphic?.update(track);
    },
  };
}
