// The form's state is a draft: a request in which a field holds the text that was typed there, readable or not,
// and which keeps the fields that are out of use. The request is derived from it, never the other way round.

import { fieldsOf, pathsOf } from "./fields.js";
import { display, parse } from "./numbers.js";
import { assetsOf, get, listAt, set } from "./paths.js";

/** @typedef {import("../api.js").Request} Request @typedef {import("./fields.js").Field} Field */

/** @param {Request} draft @param {Field} field */
export const textOf = (draft, { path, dated, kind }) =>
  display(get(draft, path) ?? (dated && get(draft, dated)), kind);

/** @param {Request} draft @param {Field} field */
export const isTicked = (draft, { path, adds }) =>
  adds?.some((name) => listAt(draft, path).includes(name)) ?? get(draft, path) === true;

/** @param {Request} draft @param {Field} field */
export const isShown = (draft, { when }) => when?.(draft) ?? true;

/** @param {Request} draft @param {Field} field */
export const isReplaced = (draft, { path, unless = [] }) =>
  unless.some((name) => String(get(draft, path.replace(/\w+$/, name)) ?? "").trim() !== "");

/** @param {Request} draft @param {Field} field */
const isInUse = (draft, field) => isShown(draft, field) && !isReplaced(draft, field);

/** @param {Request} draft @param {Field} field */
const initialText = (draft, { initial }) => (initial instanceof Function ? initial(draft) : initial);

/** @param {string} text @param {Field} field */
function read(text, { kind, initial }) {
  if (text.trim() !== "") return kind && kind !== "flag" ? parse(text, kind) : text;
  if (initial) throw new Error("is required");
  return undefined;
}

/** Text that cannot be read is a fault, and stays in the request as text. @param {Request} draft */
export function toRequest(draft) {
  const request = structuredClone(draft);
  /** @type {import("../api.js").Fault[]} */
  const faults = [];
  for (const field of fieldsOf(draft)) {
    const text = get(draft, field.path);
    if (!isInUse(draft, field)) {
      for (const path of pathsOf(field)) set(request, path, undefined);
    } else if (field.label && typeof text === "string") {
      try {
        const value = read(text, field);
        const path = (typeof [value].flat()[0] === "string" && field.dated) || field.path;
        if (path !== field.path) set(request, field.path, undefined);
        set(request, path, value);
      } catch (error) {
        faults.push({ field: field.path, message: /** @type {Error} */ (error).message });
      }
    }
  }
  return { request, faults };
}

/**
 * A changed copy, in which a field that comes into use for the first time has its initial text.
 * @param {Request} before @param {(draft: Request) => void} change
 */
function edit(before, change) {
  const draft = structuredClone(before);
  change(draft);
  const used = new Set(fieldsOf(before).flatMap((field) => (isInUse(before, field) ? field.path : [])));
  for (const field of fieldsOf(draft)) {
    const isNew = !used.has(field.path) && isInUse(draft, field) && textOf(draft, field) === "";
    if (isNew) set(draft, field.path, initialText(draft, field));
  }
  return draft;
}

/** @param {Request} draft @param {Field} field @param {string | boolean | undefined} text */
function write(draft, { path, dated, adds }, text) {
  const names = adds && [
    ...listAt(draft, path).filter((name) => !adds.includes(name)),
    ...(text ? adds : []),
  ];
  set(draft, path, names?.length === 0 ? undefined : (names ?? text));
  if (dated) set(draft, dated, undefined);
}

/** @param {Request} before @param {Field} field @param {string | boolean} text */
export const withText = (before, field, text) => edit(before, (draft) => write(draft, field, text));

/** The new asset is like the last one, and uncorrelated where there is a matrix. @param {Request} before */
export const withAsset = (before) =>
  edit(before, (draft) => {
    const { name: _, ...like } = structuredClone(assetsOf(draft).at(-1) ?? {});
    set(draft, "market.assets", [...assetsOf(draft), like]);
    const matrix = listAt(draft, "market.correlation_matrix");
    for (const row of matrix.filter(Array.isArray)) row.push(0);
    if (matrix.length > 0) matrix.push([...matrix.map(() => 0), 1]);
  });

/** @param {Request} before @param {number} index */
export const withoutAsset = (before, index) =>
  edit(before, (draft) => {
    const matrix = listAt(draft, "market.correlation_matrix");
    const lists = [
      assetsOf(draft),
      listAt(draft, "contract.weights"),
      listAt(draft, "contract.initial_fixings"),
      ...matrix.filter(Array.isArray),
      matrix,
    ];
    for (const list of lists) list.splice(index, 1);
  });

/**
 * The draft after an edit of the JSON, which never shows the fields that are out of use and so cannot delete them.
 * @param {Request} before @param {Request} request
 */
export function withJson(before, request) {
  const draft = structuredClone(request);
  if (assetsOf(before).length !== assetsOf(draft).length) return draft;
  const unused = fieldsOf(draft).filter((field) => !isInUse(before, field) && !isInUse(request, field));
  for (const path of unused.flatMap(pathsOf)) set(draft, path, get(request, path) ?? get(before, path));
  return draft;
}

/**
 * A request in which the service can check the other fields while these are bad. It is never priced.
 * @param {Request} before @param {Field[]} bad
 */
export function withStandIns(before, bad) {
  const draft = edit(before, (draft) => {
    for (const field of bad) write(draft, field, initialText(before, field));
  });
  return toRequest(draft).request;
}
