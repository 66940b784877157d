// Keeps the user's input in the browser's history, for Reload and Back, and in the address, for links.

import { isObject } from "./request/paths.js";

/**
 * @typedef {object} Input All that the user has entered, apart from the API key.
 * @property {import("./api.js").Request} draft
 * @property {string} [json] The text of the JSON box, where that was edited last. It is then the request.
 * @property {string} [example] The example that this is, until it is edited.
 */

/** Browsers refuse longer addresses. */
const LONGEST_FRAGMENT = 1_000_000;

/** @param {string} text @returns {import("./api.js").Request} */
export function parseObject(text) {
  const value = JSON.parse(text);
  if (!isObject(value) || Array.isArray(value)) throw new Error("The request must be a JSON object.");
  return value;
}

/** @param {Input} input @param {boolean} isStep Whether Back should undo it. */
export function remember(input, isStep) {
  const fragment = encodeURIComponent(JSON.stringify(input.draft));
  history[isStep ? "pushState" : "replaceState"](
    input,
    "",
    `#${fragment.length > LONGEST_FRAGMENT ? "" : fragment}`,
  );
}

/** A damaged link goes into the JSON box, which says what is wrong. @returns {Input | undefined} */
export function recall() {
  if (history.state || !location.hash) return history.state ?? undefined;
  let json = location.hash.slice(1);
  try {
    json = decodeURIComponent(json);
    return { draft: parseObject(json) };
  } catch {
    return { draft: {}, json };
  }
}
