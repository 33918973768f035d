// Elements are only ever built from nodes and text, never from markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {Node[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Doesn't rewrite unchanged text, so that the user's selection in it survives.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string | undefined} value undefined removes the attribute
 */
export function setAttribute(element, name, value) {
  if (value === undefined) element.removeAttribute(name);
  else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

/**
 * Makes `shown` like `wanted`, and keeps each node that has a counterpart there. A link thus keeps
 * the focus, and a click on it, while the text around it changes. An element's counterpart has the
 * same tag, class and href.
 * @param {Element} shown
 * @param {Element} wanted its children may be moved to `shown`
 */
export function updateChildren(shown, wanted) {
  const keyOf = (/** @type {Node} */ node) => (node instanceof Element
    ? [node.tagName, node.className, node.getAttribute("href")].join("\n") : "");
  const unused = [...shown.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const index = unused.findIndex((node) => keyOf(node) === keyOf(child));
    if (index < 0) return child;
    const [kept] = unused.splice(index, 1);
    if (kept instanceof Element && child instanceof Element) updateChildren(kept, child);
    else if (kept.nodeValue !== child.nodeValue) kept.nodeValue = child.nodeValue;
    return kept;
  });
  for (const node of unused) node.remove();
  // Moving an element takes its focus away, so the others are moved around the one that has it.
  children.forEach((child, index) => {
    if (shown.childNodes[index] === child) return;
    const nodes = [...shown.childNodes];
    if (child.contains(document.activeElement)) {
      child.after(...nodes.slice(index, nodes.indexOf(child)));
    } else {
      shown.insertBefore(child, nodes[index] ?? null);
    }
  });
}
