// The view of one cgroup.

import { linkTo } from "./address.js";
import { makeChart } from "./chart.js";
import { chartSections } from "./chart-specs.js";
import { byId, html, setText, updateChildren } from "./dom.js";
import { asText, bytes, clockTime, plain } from "./format.js";
import { printable } from "./names.js";
import { makeVerdict } from "./verdict.js";

/** @typedef {import("./track.js").Track} Track */

const SHORTEST_SPAN_MS = 30000;
/** A touch screen has no hover, so the chart cursor stays for this long after the finger lifts. */
const TOUCH_HOLD_MS = 4000;

const linkToTrack = (/** @type {Track} */ { cgroup, names }) =>
  html("a", { href: linkTo({ cgroup: cgroup.id }) }, names.title);

/** @param {Track} track */
function factsOf(track) {
  const { cgroup, pod, members } = track;
  const { started, oomKills, leastOomKills, cpuSeconds, memoryPeak, summed } = cgroup;
  /** @type {(value: number | undefined, format: import("./format.js").Format) => string} */
  const ifKnown = (value, format) => (value === undefined ? "" : asText(format, value));
  /** @type {[string, ...(Node | string | undefined)[]][]} */
  const facts = [
    ["Namespace", cgroup.namespace],
    ["Pod", pod && linkToTrack(pod)],
    ["Containers", ...members.filter((member) => !member.cgroup.sandbox).map(linkToTrack)],
    ["Image", cgroup.image],
    ["Started", started ? new Date(started * 1000).toLocaleString([], { hour12: false }) : ""],
    ["OOM kills", String(oomKills ?? (leastOomKills ? `at least ${leastOomKills}` : "–"))],
    ["CPU time in all", ifKnown(cpuSeconds, plain("s"))],
    ["Most memory", ifKnown(memoryPeak, bytes)],
    ["Cgroup", summed ? "Not reported; these are the sums of the containers" : cgroup.id],
  ];
  return facts.filter(([, value]) => value).map(([term, ...values]) =>
    html("div", { class: term.replace(/\W/g, "-") }, html("dt", {}, term), html("dd", {},
      ...values.map((value = "") => (typeof value === "string" ? printable(value) : value)))));
}

export class Detail {
  /** @param {import("./history.js").History} history */
  constructor(history) {
    this.history = history;
    this.element = byId("detail");
    /** @type {Track | undefined} kept here after its cgroup is removed */
    this.track = undefined;
    /** @type {ReturnType<typeof makeChart>[]} */
    this.charts = [];
    this.layout = "";
    /** @type {number[]} */
    this.xs = [];
    /** @type {number | undefined} the tick to read values at; none for the latest */
    this.cursorTick = undefined;
    this.releaseTimer = 0;

    this.element.addEventListener("pointerdown", (event) => this.onPointer(event));
    this.element.addEventListener("pointermove", (event) => this.onPointer(event));
    this.element.addEventListener("pointercancel", () => this.moveCursor(undefined)); // a scroll
    this.element.addEventListener("pointerleave", ({ pointerType }) => {
      const holdMs = pointerType === "touch" ? TOUCH_HOLD_MS : 0;
      this.releaseTimer = setTimeout(() => this.moveCursor(undefined), holdMs);
    });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {string} id */
  update(id) {
    const { live, tracks, gone } = this.history;
    if (!live) return;
    if (this.track?.cgroup.id !== id) {
      this.track = undefined;
      this.cursorTick = undefined;
    }
    this.track = tracks.get(id) ?? gone.get(id) ?? this.track;
    const { track } = this;
    setText(byId("detail-title"), track?.names.title ?? printable(id));
    const absence = track ? "This cgroup has gone." : "The daemon reports no such cgroup.";
    setText(byId("detail-absence"), tracks.has(id) ? "" : absence);

    updateChildren(byId("facts"), html("dl", {}, ...(track ? factsOf(track) : [])));
    const isReported = (/** @type {string} */ other) => tracks.has(other) || gone.has(other);
    updateChildren(byId("verdict"), makeVerdict(isReported(id) ? track : undefined, isReported));
    this.layOut(track ? chartSections(live, track) : []);
    this.draw();
  }

  /**
   * @private
   * @param {ReturnType<typeof chartSections>} sections
   */
  layOut(sections) {
    const layout = JSON.stringify(sections);
    if (layout === this.layout) return;
    this.layout = layout;
    this.charts = [];
    byId("charts").replaceChildren(...sections.flatMap(({ title, charts: specs }) => {
      const charts = specs.map(makeChart);
      this.charts.push(...charts);
      const grid = html("div", { class: "chart-grid" }, ...charts.map(({ element }) => element));
      return [html("h3", {}, title), grid];
    }));
  }

  /** @private */
  draw() {
    const { times, tick } = this.history;
    const latest = times[times.length - 1];
    const spanMs = Math.max(SHORTEST_SPAN_MS, latest - times[0]);
    this.xs = times.map((time) => 1 - (latest - time) / spanMs);
    const cursor = this.cursorTick === undefined ? -1 : this.cursorTick - this.firstTick();
    setText(byId("moment"), cursor < 0 ? "" : `Values at ${clockTime(times[cursor])}`);
    const frame = { lastTick: tick, xs: this.xs, seconds: spanMs / 1000, cursor };
    for (const chart of this.charts) if (this.track) chart.update(this.track, frame);
  }

  /** @private */
  firstTick() {
    return this.history.tick - this.history.times.length + 1;
  }

  /**
   * @private
   * @param {number | undefined} tick
   */
  moveCursor(tick) {
    clearTimeout(this.releaseTimer);
    if (tick === this.cursorTick) return;
    this.cursorTick = tick;
    this.draw();
  }

  /**
   * @private
   * @param {PointerEvent} event
   */
  onPointer({ target, clientX }) {
    const box = target instanceof Element && target.closest(".plot")?.getBoundingClientRect();
    if (!box) {
      this.moveCursor(undefined);
      return;
    }
    const distances = this.xs.map((x) => Math.abs(x - (clientX - box.left) / box.width));
    this.moveCursor(this.firstTick() + distances.indexOf(Math.min(...distances)));
  }

  /**
   * @private
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const step = new Map([["ArrowLeft", -1], ["ArrowRight", 1]]).get(event.key);
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    const latest = this.history.tick;
    const wanted = Math.max(this.firstTick(), (this.cursorTick ?? latest) + step);
    this.moveCursor(wanted < latest ? wanted : undefined);
    event.preventDefault();
  }
}
