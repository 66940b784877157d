// Reads and changes a request by the paths that the API's errors use, such as `market.assets[1].spot`.

/** @typedef {import("../api.js").Request} Request */

/** @param {string} path */
const steps = (path) => path.match(/[^.[\]]+/g) ?? [];

/** @param {unknown} value @returns {value is Request} */
export const isObject = (value) => typeof value === "object" && value !== null;

/** @param {Request} request @param {string} path @returns {any} */
export const get = (request, path) => steps(path).reduce((parent, step) => parent?.[step], request);

/** @param {Request} request @param {string} path @returns {any[]} */
export const listAt = (request, path) => (Array.isArray(get(request, path)) ? get(request, path) : []);

/** @param {Request} request */
export const assetsOf = (request) => listAt(request, "market.assets");

/** @param {Request} request @param {number} index */
export const assetName = (request, index) => String(assetsOf(request)[index]?.name || `Asset ${index + 1}`);

/** `undefined` removes the field. @param {Request} request @param {string} path @param {unknown} value */
export function set(request, path, value) {
  const names = steps(path);
  let parent = request;
  for (const [depth, name] of names.slice(0, -1).entries()) {
    if (!isObject(parent[name])) {
      if (value === undefined) return;
      parent[name] = /^\d/.test(names[depth + 1]) ? [] : {};
    }
    parent = parent[name];
  }
  if (value === undefined) delete parent[names[names.length - 1]];
  else parent[names[names.length - 1]] = value;
}

/**
 * The outermost fields that hold none of the `known` paths.
 * @param {unknown} value @param {string[]} known @returns {string[]}
 */
export function otherFields(value, known, path = "") {
  if (known.includes(path) || value === null) return [];
  const holdsKnown = known.some((name) => name.startsWith(`${path}.`) || name.startsWith(`${path}[`));
  if (!isObject(value) || (path !== "" && !holdsKnown)) return [path];
  const inner = (/** @type {string} */ name) =>
    Array.isArray(value) ? `${path}[${name}]` : `${path}${path && "."}${name}`;
  return Object.entries(value).flatMap(([name, item]) => otherFields(item, known, inner(name)));
}
