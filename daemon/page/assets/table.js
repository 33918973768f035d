// The live table. Only visible rows are in the DOM, so its cost hardly grows with the host.

import { currentAddress, go } from "./address.js";
import { byId, html, setAttribute, setText } from "./dom.js";
import { plural } from "./format.js";
import { hasName } from "./names.js";
import { listRows } from "./rows.js";
import { HEAD_ROWS, makeHead, makeRow } from "./table-parts.js";

const ROW_PIXELS = 28; // as in table.css
/** Rows are drawn this many at a time, so that most frames of a scroll have nothing to draw. */
const BLOCK_ROWS = 8;
/** Rows keep their order for this long after the pointer or the selection has moved. */
const HOLD_ORDER_MS = 3000;

export class Table {
  /** @param {import("./history.js").History} history */
  constructor(history) {
    this.history = history;
    this.scroller = byId("scroller");
    this.element = byId("table");
    this.head = makeHead();
    this.body = html("tbody");
    this.spacers = [0, 1].map(() => html("tbody", { "aria-hidden": "true" }, html("tr")));
    this.element.append(...this.head.elements, this.spacers[0], this.body, this.spacers[1]);
    /** @type {import("./rows.js").Row[]} */
    this.rows = [];
    /** @type {Map<number, ReturnType<typeof makeRow>>} by index in `rows` */
    this.drawn = new Map();
    /** @type {Set<string>} */
    this.collapsed = new Set();
    /** @type {Set<string>} replaces `collapsed` while filtering, so matches start unfolded */
    this.collapsedMatches = new Set();
    this.selectedId = "";
    this.query = "";
    this.sortTick = -1;
    this.heldUntil = 0;

    this.scroller.addEventListener("scroll", () => {
      const [first, end] = this.range();
      if (!this.drawn.has(first) || !this.drawn.has(end - 1)) this.draw();
    });
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.body.addEventListener("pointermove", () => this.holdOrder());
    this.body.addEventListener("click", (event) => this.onClick(event));
    this.element.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** One of rows.js's groupings. A host without named workloads has only its cgroups to show. */
  grouping() {
    const { show } = currentAddress();
    if (["pods", "containers", "cgroups"].includes(show)) return show;
    const cgroups = this.history.live?.cgroups ?? [];
    return cgroups.some(hasName) || cgroups.length === 0 ? "pods" : "cgroups";
  }

  update() {
    const { filter, sort } = currentAddress();
    const show = this.grouping();
    const query = JSON.stringify([show, filter, sort]);
    const isNewQuery = query !== this.query;
    if (isNewQuery) {
      this.query = query;
      this.heldUntil = 0;
      this.scroller.scrollTop = 0;
      this.collapsedMatches.clear();
    }
    if (performance.now() >= this.heldUntil) this.sortTick = this.history.latestRatesTick;
    const listed = this.history.listed();
    const { rows, matching, total } = listRows(listed, {
      show, filter, sort, sortTick: this.sortTick, collapsed: this.collapsedNow(),
    });
    const selected = this.selectedIndex();
    this.rows = rows;
    if (selected >= 0 && !listed.some(({ cgroup }) => cgroup.id === this.selectedId)) {
      this.selectedId = rows[Math.min(selected, rows.length - 1)]?.track.cgroup.id ?? "";
    }
    this.head.update(sort);
    if (isNewQuery) this.revealSortedColumn();
    this.element.setAttribute("aria-rowcount", String(HEAD_ROWS + rows.length));
    const cgroups = show === "pods" ? this.history.live?.cgroups ?? [] : [];
    const mixed = cgroups.some((cgroup) => cgroup.kind === "cgroup" && hasName(cgroup));
    const namedNoun = mixed ? "workload" : "container";
    const noun = show === "cgroups" ? "cgroup" : namedNoun;
    if (this.history.live) this.describe(noun, matching, total);
    this.draw();
  }

  /**
   * Scrolls sideways, if the column is off the screen or under the names.
   * @private
   */
  revealSortedColumn() {
    const [names, sorted] = ["[data-key=name]", "[aria-sort]:not([data-key=name])"].map(
      (selector) => this.element.querySelector(`th${selector}`)?.getBoundingClientRect());
    if (!names || !sorted) return;
    const right = this.scroller.getBoundingClientRect().left + this.scroller.clientWidth;
    if (sorted.right > right) this.scroller.scrollLeft += Math.ceil(sorted.right - right);
    else if (sorted.left < names.right) this.scroller.scrollLeft -= names.right - sorted.left;
  }

  /**
   * @private
   * @param {string} noun
   * @param {number} matching
   * @param {number} total
   */
  describe(noun, matching, total) {
    const part = matching === total ? "" : `${matching.toLocaleString("en")} of `;
    setText(byId("count"), part + plural(total, noun));
    const empty = byId("empty");
    empty.hidden =
      matching > 0 || this.rows.some(({ nested, track }) => nested || track.cgroup.gone);
    setText(empty, total > 0 ? `No ${noun} matches the filter.` : `No ${noun}s are reported.`);
  }

  /**
   * The visible rows, and a margin on either side.
   * @private
   */
  range() {
    const { clientHeight, scrollTop } = this.scroller;
    const count = Math.ceil(clientHeight / ROW_PIXELS) + 2 * BLOCK_ROWS;
    const wanted = (Math.round(scrollTop / ROW_PIXELS / BLOCK_ROWS) - 1) * BLOCK_ROWS;
    const first = Math.max(0, Math.min(wanted, this.rows.length - count));
    return [first, Math.min(this.rows.length, first + count)];
  }

  /** @private */
  draw() {
    const [first, end] = this.range();
    const spare = [];
    for (const [index, view] of this.drawn) {
      if (index >= first && index < end) continue;
      this.drawn.delete(index);
      view.element.remove();
      spare.push(view);
    }
    const selected = this.selectedIndex();
    /** @type {Element | null} */
    let following = null;
    for (let index = end - 1; index >= first; index -= 1) {
      const view = this.drawn.get(index) ?? spare.pop() ?? makeRow();
      view.update(this.rows[index], index, index === selected);
      if (!this.drawn.has(index)) this.body.insertBefore(view.element, following);
      this.drawn.set(index, view);
      following = view.element;
    }
    [first, this.rows.length - end].forEach((rows, side) => {
      this.spacers[side].rows[0].style.height = `${rows * ROW_PIXELS}px`;
    });
    setAttribute(this.element, "aria-activedescendant", this.drawn.get(selected)?.element.id);
  }

  /** @private */
  selectedIndex() {
    return this.rows.findIndex(({ track }) => track.cgroup.id === this.selectedId);
  }

  /** @private */
  collapsedNow() {
    return currentAddress().filter.trim() ? this.collapsedMatches : this.collapsed;
  }

  /** @private */
  holdOrder() {
    this.heldUntil = performance.now() + HOLD_ORDER_MS;
  }

  /** @param {number} wanted a row index; it is clamped to the table */
  select(wanted) {
    const index = Math.max(0, Math.min(wanted, this.rows.length - 1));
    this.selectedId = this.rows[index]?.track.cgroup.id ?? "";
    this.holdOrder();
    const { scroller } = this;
    const room = scroller.clientHeight - (this.element.querySelector("thead")?.offsetHeight ?? 0);
    const top = index * ROW_PIXELS;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW_PIXELS - room));
    this.focus();
    this.draw();
  }

  focus() {
    this.element.focus({ preventScroll: true });
  }

  /**
   * @private
   * @param {import("./rows.js").Row} row
   */
  toggle({ track }) {
    const collapsed = this.collapsedNow();
    if (!collapsed.delete(track.cgroup.id)) collapsed.add(track.cgroup.id);
    this.update();
  }

  /**
   * @private
   * @param {MouseEvent} event
   */
  onClick({ target }) {
    if (!(target instanceof Element)) return;
    const index = [...this.drawn].find(([, view]) => view.element.contains(target))?.[0];
    if (index === undefined) return;
    const row = this.rows[index];
    this.select(index);
    if (target.matches(".fold") && row.expanded !== undefined) this.toggle(row);
    else if (!target.closest("a[href]") && getSelection()?.isCollapsed) {
      go({ cgroup: this.selectedId });
    }
  }

  /**
   * @private
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const index = this.selectedIndex();
    /** @type {import("./rows.js").Row | undefined} */
    const row = this.rows[index];
    const page = Math.max(1, Math.floor(this.scroller.clientHeight / ROW_PIXELS) - HEAD_ROWS - 1);
    const steps = new Map([
      ["ArrowDown", 1], ["j", 1], ["ArrowUp", -1], ["k", -1],
      ["PageDown", page], ["PageUp", -page], ["End", Infinity], ["Home", -Infinity],
    ]).get(event.key);

    if (steps) {
      this.select(index + steps);
    } else if (!row || event.target !== this.element) {
      return;
    } else if (event.key === "Enter") {
      go({ cgroup: this.selectedId });
    } else if (event.key === "ArrowLeft" && row.expanded) {
      this.toggle(row);
    } else if (event.key === "ArrowRight" && row.expanded === false) {
      this.toggle(row);
    } else if (event.key === "ArrowLeft" && row.nested) {
      this.select(this.rows.findIndex(({ track }) => track === row.track.pod));
    } else {
      return;
    }
    event.preventDefault();
  }
}
