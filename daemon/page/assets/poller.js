// Fetches readings one at a time, and only while the page is visible.

import { fetchLive } from "./wire.js";

/** A rate needs two readings, so after a gap the second is fetched this soon. */
const SECOND_READING_MS = 500;
/** A slow daemon is kept busy for no more than a quarter of the time. */
const REST_PER_WORK = 3;
/** The browser or its machine slept if a timer is this late. */
const OVERSLEPT_MS = 10000;

export class Poller {
  /**
   * @param {number} intervalMs
   * @param {(live: import("./wire.js").Live, afterGap: boolean) => void} onReading
   * @param {(failure: string) => void} onFailure
   */
  constructor(intervalMs, onReading, onFailure) {
    this.intervalMs = intervalMs;
    this.onReading = onReading;
    this.onFailure = onFailure;
    this.paused = false;
    this.afterGap = true;
    this.asking = false;
    this.timer = 0;
    document.addEventListener("visibilitychange", () => this.restart());
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused;
    this.restart();
  }

  /** @param {number} intervalMs */
  setInterval(intervalMs) {
    this.intervalMs = intervalMs;
    this.schedule(Math.min(intervalMs, 1000));
  }

  restart() {
    this.afterGap = true;
    this.schedule(0);
  }

  /**
   * @private
   * @param {number} delayMs
   */
  schedule(delayMs) {
    clearTimeout(this.timer);
    if (this.paused || this.asking || document.hidden) return;
    const due = Date.now() + delayMs;
    this.timer = setTimeout(() => {
      if (Date.now() - due > OVERSLEPT_MS) this.afterGap = true;
      this.poll();
    }, delayMs);
  }

  /** @private */
  async poll() {
    const began = performance.now();
    this.asking = true;
    const answer = await fetchLive().catch((/** @type {Error} */ error) => error);
    this.asking = false;
    const tookMs = performance.now() - began;
    const { afterGap } = this;
    this.afterGap = answer instanceof Error;
    if (answer instanceof Error) {
      this.schedule(this.intervalMs);
      this.onFailure(answer.message);
      return;
    }
    const restMs = Math.max(this.intervalMs - tookMs, tookMs * REST_PER_WORK);
    this.schedule(afterGap ? SECOND_READING_MS : restMs);
    if (!this.paused) this.onReading(answer, afterGap);
  }
}
