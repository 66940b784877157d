// Finds every fault of a draft, and words those of the service as the form would.

import { asProblem, post } from "../api.js";
import { withStandIns } from "./draft.js";
import { fieldsOf, pathsOf } from "./fields.js";
import { display } from "./numbers.js";

/**
 * @typedef {import("../api.js").Request} Request @typedef {import("../api.js").Fault} Fault
 * @typedef {import("./fields.js").Field} Field
 */

/** @param {string} path */
const lastName = (path) => path.replace(/.*\./, "");

/** Whether a fault at `path` is of the field, of an item of its list, or of the list that it begins. @param {Field} field @param {string} path */
export const owns = (field, path) =>
  pathsOf(field).some((own) => path === own || path.startsWith(`${own}[`) || own === `${path}[0]`);

/**
 * The `known` faults and all others. The service stops at some faults, so it is asked again with stand-ins for the
 * bad fields. A fault that mentions one of those may be due to its stand-in, and is left out.
 * @param {Request} draft @param {Fault[]} known @param {AbortSignal} signal @returns {Promise<Fault[]>}
 */
export async function allFaults(draft, known, signal) {
  const bad = fieldsOf(draft).filter((own) => own.label && known.some(({ field }) => owns(own, field)));
  if (bad.length === 0) return known;
  const names = bad.flatMap(pathsOf).flatMap((path) => (path.includes("[") ? [] : lastName(path)));
  const found = await post("estimate", withStandIns(draft, bad), signal).then(
    () => [],
    (error) => asProblem(error).faults,
  );
  const more = found.filter(
    ({ field, message }) =>
      !known.some((fault) => fault.field === field) &&
      !bad.some((own) => owns(own, field)) &&
      !message.split(/\W/).some((word) => names.includes(word)),
  );
  return more.length > 0 ? allFaults(draft, [...known, ...more], signal) : known;
}

/** A fault of a control, with the form's labels and units. @param {Fault} fault @param {Field} field @param {Field[]} fields */
export function reword({ field: path, message }, { label, kind }, fields) {
  const item = kind === "times" && path.match(/\[(\d+)\]$/)?.[1];
  const [, ...range] = message.match(/^must be between (\S+) and (\S+), not ([^\s;]+)/) ?? [];
  const [low, high, value] = range.map((text) => display(Number(text), kind));
  const text =
    kind === "fraction" && value
      ? `must be between ${low} and ${high}, not ${value}`
      : message
          .replace(/^invalid type: null.*/, "is required")
          .replace(/(\d)\.0\b/g, "$1")
          .replace(/\b1(0{9,})\b/g, (_, zeros) => `1e${zeros.length}`)
          .replace(/market\.assets\[(\d+)\]/g, (_, index) => `asset ${Number(index) + 1}`)
          .replace(/\b(?:contract|market)\.\w+(?:\[\d+\])?/g, (other) => {
            const named = fields.find((each) => each.label && owns(each, other));
            return named ? `“${named.label}”` : other;
          });
  return `${label}${item ? `, item ${Number(item) + 1}` : ""}: ${text}`;
}
