// Whether the figures are live, and how old they are.

import { byId, setAttribute, setText } from "./dom.js";
import { clockTime, duration } from "./format.js";

/** @typedef {import("./poller.js").Poller} Poller */

/**
 * @param {Poller} poller
 * @param {boolean} hasFigures
 */
function stateOf(poller, hasFigures) {
  if (poller.failure) return "Unreachable";
  if (poller.overdueMs() > 0) return "No answer";
  if (!hasFigures) return "Connecting";
  if (poller.paused) return "Paused";
  return poller.current ? "Live" : "Resuming";
}

/**
 * Every part of the connection status is derived from these two arguments, so that the parts can't
 * disagree.
 * @param {Poller} poller
 * @param {number | undefined} latest the time of the figures that are shown
 */
export function showConnection(poller, latest) {
  const state = stateOf(poller, latest !== undefined);
  const overdueMs = poller.overdueMs();
  const trouble = poller.failure ||
    (overdueMs > 0 ? `has not answered for ${duration(overdueMs / 1000)}` : "");
  const from = latest ? ` These figures are from ${clockTime(latest)}.` : "";
  const next = poller.paused ? " Paused." : " Trying again.";
  setText(byId("alert"), trouble && `The daemon ${trouble}.${from}${next}`);
  setText(byId("connection"), state);
  setText(byId("age"), latest ? `${duration(Math.floor((Date.now() - latest) / 1000))} old` : "");
  setAttribute(byId("age"), "title", from.trim());
  setText(byId("pause"), poller.paused ? "Resume" : "Pause");
  document.body.dataset.connection = trouble ? "lost" : state.toLowerCase();
}
