// The table's head, and a row that can show any cgroup.

import { adjust, currentAddress, linkTo } from "./address.js";
import { COLUMNS, makeCell, startsGroup } from "./columns.js";
import { html, setAttribute } from "./dom.js";
import { representative } from "./rows.js";

export const HEAD_ROWS = 2;
/**
 * How many characters at the end of a name are never cut off. Replicas' names differ in about that
 * many final characters.
 */
const KEPT_END = 6;

/**
 * Sets text that is cut in its middle if it doesn't fit.
 * @param {Element} element
 * @param {string} text
 */
function setName(element, text) {
  if (element.textContent === text) return;
  const characters = [...text];
  const end = characters.length > 2 * KEPT_END ? characters.splice(-KEPT_END) : [];
  element.replaceChildren(html("span", {}, characters.join("")), html("span", {}, end.join("")));
}

/** A first click puts the largest first, or names in alphabetical order; another reverses it. */
function sortBy(/** @type {string} */ key) {
  const [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
  adjust({ sort: currentAddress().sort === first ? second : first });
}

/** @param {{key: string, title: string, help: string}} column */
function heading({ key, title, help }) {
  const button = html("button", { type: "button", title: help }, title);
  button.addEventListener("click", () => sortBy(key));
  return html("th", { scope: "col", "data-key": key }, button);
}

export function makeHead() {
  const widths = html("colgroup", {}, html("col"));
  const groups = html("tr", { class: "groups", "aria-rowindex": "1" }, html("td"));
  const headings = [heading({ key: "name", title: "Name", help: "Container, pod or cgroup" })];
  for (const column of COLUMNS) {
    widths.append(html("col", { class: column.width }));
    const cell = heading(column);
    headings.push(cell);
    if (!startsGroup(column)) continue;
    cell.classList.add("first");
    const colspan = String(COLUMNS.filter(({ group }) => group === column.group).length);
    groups.append(html("th", { scope: "colgroup", class: "first", colspan }, column.group));
  }
  const titles = html("tr", { "aria-rowindex": "2" }, ...headings);
  return {
    elements: [widths, html("thead", {}, groups, titles)],
    /** @param {string} sort */
    update(sort) {
      for (const cell of headings) {
        const { key } = cell.dataset;
        const orders = new Map([[key, "ascending"], [`-${key}`, "descending"]]);
        setAttribute(cell, "aria-sort", orders.get(sort));
      }
    },
  };
}

export function makeRow() {
  const title = html("a", { class: "title", tabindex: "-1" });
  const place = html("span", { class: "place" });
  const fold = html("span", { class: "fold", "aria-hidden": "true" });
  const name = html("th", { scope: "row" }, html("div", {}, fold, title, place));
  const cells = COLUMNS.map(makeCell);
  const element = html("tr", {}, name, ...cells.map((cell) => cell.element));
  let drawn = { track: /** @type {unknown} */ (undefined), tick: -1, folded: false };
  return {
    element,
    /**
     * @param {import("./rows.js").Row} row
     * @param {number} index
     * @param {boolean} selected
     */
    update({ track, nested, expanded }, index, selected) {
      const { cgroup, names } = track;
      setAttribute(element, "id", `row-${index}`);
      setAttribute(element, "class", cgroup.sandbox ? "sandbox" : cgroup.kind);
      element.classList.toggle("ended", Boolean(cgroup.gone));
      element.classList.toggle("in-pod", Boolean(cgroup.pod) && cgroup.kind === "container");
      setAttribute(element, "aria-rowindex", String(HEAD_ROWS + index + 1));
      setAttribute(element, "aria-level", nested ? "2" : "1");
      setAttribute(element, "aria-expanded", expanded?.toString());
      setAttribute(element, "aria-selected", String(selected));
      setAttribute(title, "href", linkTo({ cgroup: cgroup.id }));
      setAttribute(name, "title", `${names.title}\n${names.place}`);
      setName(title, names.title);
      setName(place, nested ? names.image : names.place);
      const folded = expanded === false;
      if (drawn.track === track && drawn.tick === track.lastTick && drawn.folded === folded) return;
      drawn = { track, tick: track.lastTick, folded };
      COLUMNS.forEach(({ key }, column) => {
        const source = folded ? representative(track, key) : track;
        cells[column].update(source, source === track ? "" : source.names.title);
      });
    },
  };
}
