// Fetches readings one at a time, and only while the page is visible.

import { continues, fetchLive } from "./wire.js";

/** @typedef {import("./wire.js").Live} Live */

/**
 * @typedef {object} Arrival
 * @property {Live} live
 * @property {number} time the browser's, in milliseconds since 1970
 * @property {boolean} afterGap this reading doesn't continue the previous reading, as after a pause
 */

/** A rate needs two readings, so after a gap the second is fetched this soon. */
const SECOND_READING_MS = 500;
/**
 * The pause after a request is at least this many times as long as the request took, so that the
 * page keeps a slow daemon busy for at most a quarter of the time.
 */
const MIN_IDLE_RATIO = 3;
/** The browser or its machine slept if a timer is this late. */
const OVERSLEPT_MS = 10000;
/** An answer is overdue after this long, or after twice the time that the last one took. */
const OVERDUE_MS = 2000;

export class Poller {
  /**
   * @param {number} intervalMs
   * @param {(arrivals: Arrival[]) => void} onReadings the last arrival has rates, unless it is the
   *   page's first reading
   * @param {() => void} onState
   */
  constructor(intervalMs, onReadings, onState) {
    this.intervalMs = intervalMs;
    this.onReadings = onReadings;
    this.onState = onState;
    this.paused = false;
    /** Completes "The daemon ..."; empty if it answered the last request. */
    this.failure = "";
    /** Whether the figures on screen are from the latest poll. */
    this.current = false;
    /** @type {Live | undefined} the baseline for the next reading's rates; unset after a gap */
    this.previous = undefined;
    /** @type {Arrival[]} readings not yet shown, such as the first reading after a gap */
    this.held = [];
    /** How many times onReadings has been called. */
    this.deliveries = 0;
    /** @type {number | undefined} when the request in flight began */
    this.askedAt = undefined;
    this.tookMs = 0;
    this.timer = 0;
    document.addEventListener("visibilitychange", () => this.restart());
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused;
    if (!paused) this.restart();
    else if (!this.lacksRates()) clearTimeout(this.timer);
    this.onState();
  }

  /** @param {number} intervalMs */
  setInterval(intervalMs) {
    this.intervalMs = intervalMs;
    this.schedule(Math.min(intervalMs, 1000));
  }

  restart() {
    this.markGap();
    this.schedule(0);
    this.onState();
  }

  /** For how long the request in flight has waited, if that is too long; otherwise 0. */
  overdueMs() {
    const waitedMs = performance.now() - (this.askedAt ?? Infinity);
    return waitedMs > Math.max(OVERDUE_MS, 2 * this.tookMs) ? waitedMs : 0;
  }

  /**
   * Whether the page has yet to show its first rates. Until then, polling continues even if paused.
   * @private
   */
  lacksRates() {
    return this.deliveries < 2 && !this.failure;
  }

  /** @private */
  markGap() {
    this.previous = undefined;
    this.held = [];
    this.current = false;
  }

  /**
   * @private
   * @param {number} delayMs
   */
  schedule(delayMs) {
    clearTimeout(this.timer);
    if (this.askedAt !== undefined || document.hidden) return;
    if (this.paused && !this.lacksRates()) return;
    const due = Date.now() + delayMs;
    this.timer = setTimeout(() => {
      if (Date.now() - due > OVERSLEPT_MS) this.markGap();
      this.poll();
    }, delayMs);
  }

  /** @private */
  async poll() {
    const began = performance.now();
    this.askedAt = began;
    const answer = await fetchLive(this.previous)
      .catch((/** @type {Error} */ error) => error);
    // An overdue answer is a gap, but only if the previous poll was shown. Otherwise a daemon that
    // is always this slow would never deliver the two consecutive readings that rates need.
    if (this.overdueMs() > 0 && this.current) this.markGap();
    this.askedAt = undefined;
    this.failure = answer instanceof Error ? answer.message : "";
    if (answer instanceof Error) {
      this.markGap();
      this.schedule(this.intervalMs);
    } else {
      this.tookMs = performance.now() - began;
      this.take(answer);
    }
    this.onState();
  }

  /**
   * @private
   * @param {Live} live
   */
  take(live) {
    const afterGap = !this.previous || !continues(this.previous, live);
    const arrivals = [...(afterGap ? [] : this.held), { live, time: Date.now(), afterGap }];
    const isWanted = !this.paused || this.lacksRates();
    const isShown = isWanted && (!afterGap || this.deliveries === 0);
    this.previous = live;
    this.held = isShown ? [] : arrivals;
    this.current = isShown;
    if (isShown) this.deliveries += 1;
    const restMs = Math.max(this.intervalMs - this.tookMs, this.tookMs * MIN_IDLE_RATIO);
    this.schedule(afterGap ? SECOND_READING_MS : restMs);
    if (isShown) this.onReadings(arrivals);
  }
}
