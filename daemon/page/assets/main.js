// Puts the page together: the views, the controls and the keys that work everywhere.

import { adjust, currentAddress, go, linkTo } from "./address.js";
import { showConnection } from "./connection.js";
import { Detail } from "./detail.js";
import { byId, setAttribute, setText } from "./dom.js";
import { History } from "./history.js";
import { printable } from "./names.js";
import { Poller } from "./poller.js";
import { explainDash, refreshStatus } from "./status.js";
import { Table } from "./table.js";

/** How often the badge is brought up to date, while readings come. */
const STATUS_EVERY_MS = 5000;

const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const interval = /** @type {HTMLSelectElement} */ (byId("interval"));
const groupings = [...byId("groupings").querySelectorAll("input")];

const history = new History();
const table = new Table(history);
const detail = new Detail(history);
const poller = new Poller(Number(interval.value), onReadings, showState);
let shownView = "";
let statusAskedAt = -Infinity;

/** @returns {"overview" | "detail" | "status"} */
function currentView() {
  const { view, cgroup } = currentAddress();
  if (view === "status") return "status";
  return cgroup ? "detail" : "overview";
}

function render() {
  const view = currentView();
  const { cgroup } = currentAddress();
  document.body.dataset.view = view;
  for (const id of ["to-overview", "back"]) {
    setAttribute(byId(id), "href", linkTo({ view: "", cgroup: "", column: "" }));
  }
  setAttribute(byId("to-status"), "href", linkTo({ view: "status", column: "" }));
  setAttribute(byId("to-overview"), "aria-current", view === "status" ? undefined : "page");
  setAttribute(byId("to-status"), "aria-current", view === "status" ? "page" : undefined);
  for (const grouping of groupings) grouping.checked = grouping.value === table.grouping();

  if (view === "overview") table.update();
  if (view === "detail") detail.update(cgroup);
  if (view === "status") explainDash(history.live);
  if (shownView === view + cgroup) return;
  shownView = view + cgroup;
  if (view === "status") checkAgain();
  if (view === "overview") table.focus();
  else byId(view).focus();
}

function onAddress() {
  const words = currentAddress().filter;
  if (filter.value !== words) filter.value = words;
  render();
}

async function checkAgain() {
  statusAskedAt = performance.now();
  await refreshStatus();
  explainDash(history.live);
}

/** @param {import("./poller.js").Arrival[]} arrivals */
function onReadings(arrivals) {
  if (arrivals[0].afterGap || performance.now() - statusAskedAt > STATUS_EVERY_MS) checkAgain();
  for (const arrival of arrivals) history.add(arrival);
  const { live } = arrivals[arrivals.length - 1];
  const host = printable(live.host ?? "");
  document.title = `${host} · cgmeter`;
  setText(byId("host"), host);
  setText(byId("version"), `cgmeter ${live.version}`);
  render();
}

function showState() {
  showConnection(poller, history.times[history.times.length - 1]);
}

const togglePause = () => poller.setPaused(!poller.paused);

/** Leaves the current view; in the overview, clears the filter. */
function stepBack() {
  const view = currentView();
  if (view !== "overview") {
    go(view === "status" ? { view: "", column: "" } : { cgroup: "" });
    return;
  }
  table.focus();
  filter.value = "";
  adjust({ filter: "" });
}

function startFiltering() {
  go({ view: "", cgroup: "", column: "" });
  render();
  filter.focus();
  filter.select();
}

function finishFiltering() {
  render();
  table.select(0);
}

const KEYS_IN_FILTER = new Map([["Enter", finishFiltering], ["ArrowDown", finishFiltering]]);
const SHORTCUTS = new Map([
  ["Escape", stepBack],
  ["/", startFiltering],
  ["p", togglePause],
  ["s", () => go({ view: "status" })],
]);

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  const typing = event.target === filter && event.key !== "Escape";
  const action = (typing ? KEYS_IN_FILTER : SHORTCUTS).get(event.key);
  if (!action) return;
  event.preventDefault();
  action();
});
filter.addEventListener("input", () => adjust({ filter: filter.value }));
interval.addEventListener("change", () => poller.setInterval(Number(interval.value)));
for (const grouping of groupings) {
  grouping.addEventListener("change", () => adjust({ show: grouping.value }));
}
byId("pause").addEventListener("click", togglePause);
byId("check-again").addEventListener("click", checkAgain);
window.addEventListener("hashchange", onAddress);

onAddress();
poller.restart();
setInterval(showState, 250);
