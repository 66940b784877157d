// The times that matter to the exercise of a valid request, in years from now.

/** @typedef {import("../api.js").Request} Request */

const DAY_MS = 86_400_000;
const MOST_TIMES = 80;
/** The service takes a state less than a day before an ex-date as the last chance to exercise before the drop. */
const LAST_CHANCE_YEARS = 0.99 / 365;

/** `count + 1` even values. @param {number} low @param {number} high @param {number} count */
export const spread = (low, high, count) =>
  Array.from({ length: count + 1 }, (_, k) => high - ((high - low) * (count - k)) / count);

/** @param {string} date @param {Request} market */
function years(date, { valuation_date: today, close = "16:00", day_count }) {
  // A bare date is that day's close, and no clock changes.
  const offset = today.match(/:.*([+-]\d\d:\d\d)$/)?.[1] ?? "Z";
  /** @param {string} text */
  const instant = (text) =>
    Date.parse(/:.*[Z+-]/i.test(text) ? text : `${text}${text.includes(":") ? "" : `T${close}`}${offset}`);
  return (instant(date) - instant(today)) / DAY_MS / (day_count === "act/360" ? 360 : 365);
}

/** @param {Request} request @returns {number} */
const maturityOf = ({ contract, market }) => contract.maturity ?? years(contract.expiry, market);

/** Of the dividends up to the maturity. @param {Request} request @returns {number[]} */
export const exDates = (request) =>
  /** @type {Request[]} */ (request.market.assets)
    .flatMap((asset) => asset.dividends ?? [])
    // A bare ex-date of today is in the spot already, even before the close.
    .filter(({ date }) => !date || !request.market.valuation_date.startsWith(date))
    .map(({ time, date }) => time ?? years(date, request.market))
    .filter((time) => time > 0 && time <= maturityOf(request));

/** @param {Request} request */
export const lastChances = (request) => exDates(request).map((time) => Math.max(time - LAST_CHANCE_YEARS, 0));

/** At most about `count` of the values, with the last. @param {number[]} values @param {number} count */
export const thin = (values, count) =>
  values.filter((_, k) => (values.length - 1 - k) % Math.ceil(values.length / count) === 0);

/**
 * The last is the maturity. Long lists are thinned. American exercise is stood in for by even times, and by
 * those on each side of an ex-date.
 * @param {Request} request @returns {number[]}
 */
export function exerciseTimes(request) {
  const [{ contract, market }, maturity] = [request, maturityOf(request)];
  if (contract.exercise === "european" || maturity === 0) return [maturity];
  if (contract.exercise === "american") {
    const drops = [lastChances(request), exDates(request)].flatMap((times) => thin(times, MOST_TIMES));
    return [...new Set([0, ...spread(0, maturity, MOST_TIMES).slice(1), ...drops])].sort((a, b) => a - b);
  }
  /** @type {number[]} */
  const times =
    contract.exercise_times ??
    contract.exercise_dates?.map((/** @type {string} */ date) => years(date, market)) ??
    spread(0, maturity, contract.exercise_count).slice(1);
  return thin(
    times.filter((time) => time >= 0),
    MOST_TIMES,
  );
}
