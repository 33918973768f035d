// The view's state is kept in the URL's fragment, so that Back, reloads and links work.

/**
 * @typedef {object} Address
 * @property {string} view "status", or empty
 * @property {string} cgroup the id of the cgroup in the detail view, or empty
 * @property {string} column the key of the column whose missing values the Status view explains, or
 *   empty
 * @property {string} show one of rows.js's groupings; empty for the host's default
 * @property {string} filter
 * @property {string} sort a column's key, with "-" before it for descending order
 */

/** @type {Address} */
const DEFAULTS = { view: "", cgroup: "", column: "", show: "", filter: "", sort: "-cpu" };
const PARTS = /** @type {(keyof Address)[]} */ (Object.keys(DEFAULTS));

export function currentAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const address = { ...DEFAULTS };
  for (const part of PARTS) address[part] = given.get(part) ?? DEFAULTS[part];
  return address;
}

/** @param {Partial<Address>} changes */
export function linkTo(changes) {
  const address = { ...currentAddress(), ...changes };
  const changed = PARTS.filter((part) => address[part] !== DEFAULTS[part]);
  return `#${new URLSearchParams(changed.map((part) => [part, address[part]]))}`;
}

/**
 * Goes to another view, as a link does.
 * @param {Partial<Address>} changes
 */
export function go(changes) {
  location.hash = linkTo(changes);
}

/**
 * Changes the current view without adding a browser history entry.
 * @param {Partial<Address>} changes
 */
export function adjust(changes) {
  location.replace(linkTo(changes));
}
