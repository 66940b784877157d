// Builds elements. Strings always become text, never markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} text */
export const note = (text) => html("p", { class: "note" }, text);

/** @param {string} text */
export const errorNote = (text) => html("p", { class: "error" }, text);

/** @type {(header: HTMLElement[], rows: HTMLElement[]) => HTMLElement} */
export const table = (header, rows) =>
  html("table", {}, html("thead", {}, html("tr", {}, ...header)), html("tbody", {}, ...rows));

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** An element that has a `value`. @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));
