// One chart of the detail view.

import { html, setAttribute, setText, svg } from "./dom.js";
import { asText, duration, percent, round } from "./format.js";
import { SIZE, STRETCHED, paths, peakOf, roundUp } from "./plot.js";

/** @typedef {import("./track.js").Track} Track */

/**
 * @typedef {object} ChartSpec
 * @property {string} title
 * @property {string} help
 * @property {import("./format.js").Format} format
 * @property {{key: string, label: string}[]} lines
 * @property {number} [smallestTop] the axis's minimum top, so that noise doesn't fill the chart
 * @property {boolean} [binary] its values are bytes
 * @property {boolean} [stacked] each line lies on top of those before it, and is filled
 * @property {string} [limitKey]
 * @property {string} [coverageKey]
 * @property {string} [absence] the text to show if it has no values
 */

/**
 * The x axis that all charts share. A tick is the number of a reading: see track.js.
 * @typedef {object} Frame
 * @property {number} lastTick
 * @property {number[]} xs each tick's x position, from 0 to 1
 * @property {number} seconds the time that the x axis spans
 * @property {number} cursor the index in `xs` to read values at; -1 for the latest
 */

/**
 * A limit above this multiple of the peak would flatten the lines, so such a limit appears only in
 * the legend.
 */
const FARTHEST_LIMIT = 5;

/**
 * @param {string} label
 * @param {string} style
 */
function legendEntry(label, style) {
  const value = html("b");
  return { value, element: html("span", { class: `entry ${style}` }, label && `${label} `, value) };
}

/** @param {string} key */
function makeCoverage(key) {
  const measured = svg("path", { class: "measured" });
  const missed = svg("path", { class: "missed" });
  const value = html("b");
  const strip = svg("svg", STRETCHED, missed, measured);
  const title = "Share of the time on a CPU in which the event was counted";
  return {
    element: html("div", { class: "coverage", title }, strip, html("span", {}, "coverage ", value)),
    /**
     * @param {Track} track
     * @param {Frame} frame
     * @param {number} tick
     */
    update(track, { xs, lastTick }, tick) {
      const bars = ["", ""];
      track.recent(key, xs.length, lastTick).forEach((share, index) => {
        if (Number.isNaN(share) || index === 0) return;
        const [left, right, level] = [xs[index - 1], xs[index], 1 - share].map((n) => n * SIZE);
        bars[0] += `M${left},${SIZE}V${level}H${right}V${SIZE}Z`;
        bars[1] += `M${left},0V${level}H${right}V0Z`;
      });
      setAttribute(measured, "d", bars[0]);
      setAttribute(missed, "d", bars[1]);
      setText(value, asText(percent, track.at(key, tick)));
    },
  };
}

/**
 * @param {ChartSpec} spec
 * @param {number[]} values of all lines
 * @param {number} limit
 */
function rangeOf({ smallestTop = 0, binary = false }, values, limit) {
  const peak = peakOf(values, smallestTop);
  const depth = peakOf(values.map((value) => -value)); // a formula may subtract
  const highest = limit <= peak * FARTHEST_LIMIT ? Math.max(peak, limit) : peak;
  return { top: roundUp(highest || 1, binary), bottom: depth && -roundUp(depth, binary) };
}

/** @param {ChartSpec} spec */
export function makeChart(spec) {
  const lines = spec.lines.map(({ key, label }, index) => ({
    key,
    entry: legendEntry(label, label ? `series-${index}` : "only"),
    path: svg("path", { class: `${spec.stacked ? "layer" : "line"} series-${index}` }),
  }));
  const limitEntry = legendEntry("limit", "limit");
  const entries = [...lines.map(({ entry }) => entry), limitEntry];
  const [area, limitLine, cursor] = ["area series-0", "line limit", "cursor"].map((style) =>
    svg("path", { class: style }));
  const grid = svg("path", { class: "grid", d: `M0,0H${SIZE}M0,${SIZE / 2}H${SIZE}` });
  const [topLabel, bottomLabel, absence, start] = ["top", "bottom", "absence", ""].map((style) =>
    html("span", { class: style }));
  const drawing = svg("svg", STRETCHED, grid, area, limitLine,
    ...lines.map(({ path }) => path).reverse(), cursor);
  const plot = html("div", { class: "plot" }, drawing, topLabel, bottomLabel, absence);
  const coverage = spec.coverageKey ? makeCoverage(spec.coverageKey) : undefined;
  const element = html("figure", { class: "chart" },
    html("figcaption", { title: spec.help }, spec.title),
    html("div", { class: "legend" }, ...entries.map((entry) => entry.element)),
    plot,
    html("div", { class: "axis" }, start, html("span", {}, "latest")));
  if (coverage) element.append(coverage.element);

  return {
    element,
    /**
     * @param {Track} track
     * @param {Frame} frame
     */
    update(track, frame) {
      const { xs, lastTick } = frame;
      const tick = frame.cursor < 0 ? lastTick : lastTick - xs.length + 1 + frame.cursor;
      const values = lines.map(({ key }) => track.recent(key, xs.length, lastTick));
      for (let index = 1; spec.stacked && index < values.length; index += 1) {
        values[index] = values[index].map((value, at) => value + values[index - 1][at]);
      }
      const measured = values.flat().some(Number.isFinite);
      const limit = track.at(spec.limitKey ?? "", tick);
      const { top, bottom } = rangeOf(spec, values.flat(), limit);

      lines.forEach(({ key, entry, path }, index) => {
        const drawn = paths(values[index], (at) => xs[at], top, bottom);
        setAttribute(path, "d", spec.stacked ? drawn.area : drawn.line);
        if (index === 0 && !spec.stacked) setAttribute(area, "d", drawn.area);
        setText(entry.value, asText(spec.format, track.at(key, tick)));
      });
      limitEntry.element.hidden = !Number.isFinite(limit);
      setText(limitEntry.value, asText(round(spec.format), limit));
      const limitPath = paths([limit, limit], (at) => at, top, bottom).line;
      setAttribute(limitLine, "d", measured && limit <= top ? limitPath : "");
      const pointing = measured && frame.cursor >= 0;
      setAttribute(cursor, "d", pointing ? `M${xs[frame.cursor] * SIZE},0V${SIZE}` : "");
      setText(topLabel, measured ? asText(round(spec.format), top) : "");
      setText(bottomLabel, bottom ? asText(round(spec.format), bottom) : "");
      setText(absence, measured ? "" : spec.absence ?? "Not measured");
      setText(start, `−${duration(frame.seconds)}`);
      coverage?.update(track, frame, tick);
    },
  };
}
