// A request as JSON for people to read, and as a command.

import { isObject } from "./paths.js";

const LINE_LENGTH = 56;

/** Whatever fits stays on one line. @param {unknown} value @returns {string} */
export function toJson(value, indent = "") {
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const inner = `${indent}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? Array.from(value, (item) => toJson(item, inner))
    : Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}: ${toJson(item, inner)}`);
  const line = `${open}${items.join(", ")}${close}`;
  if (indent.length + line.length <= LINE_LENGTH) return line;
  return `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}

/** One word of a POSIX shell, in which nothing is expanded. @param {string} text */
const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * The key is left to the shell's variable, so that the command is safe to share.
 * @param {import("../api.js").Request} request @param {string} url @param {boolean} needsKey
 */
export function toCurl(request, url, needsKey) {
  return [
    `curl ${quote(url)}`,
    ...(needsKey ? ['-H "Authorization: Bearer $SNELL_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `--data-binary ${quote(toJson(request))}`,
  ].join(" \\\n  ");
}
