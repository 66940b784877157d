// Numbers and dates as people type them. What could mean two things is refused, with both meanings.

/** @typedef {"amount" | "count" | "fraction" | "years" | "times" | "date"} Kind */

/** What each kind may end in, and the multiplier and divisor that it stands for. */
const UNITS = {
  amount: /** @type {[RegExp, number, number][]} */ ([[/[$€£¥]$/, 1, 1]]),
  count: /** @type {[RegExp, number, number][]} */ ([]),
  fraction: /** @type {[RegExp, number, number][]} */ ([
    [/%$/, 1, 100],
    [/bps?$/, 1, 1e4],
  ]),
  years: /** @type {[RegExp, number, number][]} */ ([
    [/y(ears?|rs?)?$/, 1, 1],
    [/m(onths?|o)?$/, 1, 12],
    [/w(eeks?)?$/, 7, 365],
    [/d(ays?)?$/, 1, 365],
  ]),
};

const HINTS = {
  amount: "a number such as 1250.5",
  count: "a whole number",
  fraction: "a number such as 5%",
  years: "a time such as 1.5, 18m, 90d or 2027-06-18",
};

const DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\S+)?$/;
const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/;
/** Thousands set apart by one kind of mark, then perhaps decimals after another. */
const GROUPED = /^([+-]?[1-9]\d{0,2}([,.'’_\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?$/;

/** NaN where it is no number. @param {string} text */
function decimal(text) {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(`could be ${text.replace(",", "")} or ${text.replace(",", ".")}; type one of those`);
  }
  if (PLAIN.test(text)) return Number(text.replace(",", "."));
  const [, whole, mark, decimals = ""] = text.match(GROUPED) ?? [];
  return whole ? Number(`${whole.replaceAll(mark, "")}.${decimals}`) : Number.NaN;
}

/** Drops the noise that a change of unit leaves in the last bits. @param {number} value */
const tidy = (value) => Number(value.toPrecision(15));

/** @param {string} typed @param {keyof UNITS} kind */
function parseOne(typed, kind) {
  const signed = typed.trim().toLowerCase().replace(/[−–]/g, "-");
  const text = kind === "amount" ? signed.replace(/^(-?)[$€£¥]\s*/, "$1") : signed;
  const [unit, multiplier, divisor] = UNITS[kind].find(([unit]) => unit.test(text)) ?? [/$/, 1, 1];
  const [above, below = 1, ...rest] = text
    .replace(unit, "")
    .split("/")
    .map((part) => decimal(part.trim()));
  const value = (above * multiplier) / (below * divisor);
  if (rest.length > 0 || !Number.isFinite(value) || (kind === "count" && !Number.isInteger(value))) {
    throw new Error(`must be ${HINTS[kind]}, not “${typed.trim()}”`);
  }
  if (kind !== "fraction") return value;
  if (divisor === 1 && Math.abs(value) > 1) {
    throw new Error(`could be ${value}% or ${tidy(100 * value)}%; type one of those`);
  }
  return divisor > 1 ? tidy(value) : value;
}

/** @param {string} text */
function parseTimes(text) {
  // Semicolons leave the comma free to be a decimal mark.
  if (!/[;.-]/.test(text) && /\d,\d/.test(text) && /\s\d/.test(text)) {
    throw new Error("has commas that could be decimal marks; put ; between the times");
  }
  const items = text.split(text.includes(";") ? ";" : /,|\s+(?=[\d.])(?!\d\d:)/);
  const times = items.flatMap((item) => parse(item, "years") ?? []);
  if (new Set(times.map((time) => typeof time)).size > 1) throw new Error("must be all dates or all times");
  return times;
}

/**
 * `undefined` for a blank, and a string for a date. An error's message follows the name of the field.
 * @param {string} typed @param {Kind} kind @returns {number | string | (number | string)[] | undefined}
 */
export function parse(typed, kind) {
  const text = typed.trim();
  if (text === "") return undefined;
  if (kind === "times") return parseTimes(text);
  if ((kind === "date" || kind === "years") && DATE.test(text)) return text;
  if (kind === "date") throw new Error(`must be a date such as 2027-06-18, not “${text}”`);
  return parseOne(text, kind);
}

/** @param {unknown} value @param {string} [kind] @returns {string} */
export function display(value, kind) {
  if (kind === "fraction" && typeof value === "number") return `${tidy(100 * value)}%`;
  if (Array.isArray(value)) return value.map((item) => display(item)).join(", ");
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}
