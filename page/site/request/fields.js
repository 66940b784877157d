// The form, as a table. A row gives a field its control, its reading and its place in the request.

import { assetsOf, get, listAt } from "./paths.js";

/**
 * @typedef {import("../api.js").Request} Request
 * @typedef {object} Field
 * @property {string} path In the request. `#` repeats the field for each asset.
 * @property {string} [label] A field without one has no control, and is edited as JSON.
 * @property {import("./numbers.js").Kind | "flag"} [kind] Without one, the text is sent as it is.
 * @property {boolean} [isLevel] A price, which initial fixings turn into a fraction.
 * @property {string[]} [adds] The names that a flag puts into the list at its path.
 * @property {Record<string, string>} [options] The labels of a choice, by value.
 * @property {string} [dated] The path that takes the value where that is a date, or a list of dates.
 * @property {(draft: Request) => boolean} [when] At other times the field is hidden, and kept, but not sent.
 * @property {string[]} [unless] The fields beside it that are sent in its place, if given.
 * @property {string | ((draft: Request) => string)} [initial] Its text when it first comes into use. Such a
 *   field cannot be left blank.
 * @property {string} [placeholder] What a blank means.
 */

/** @param {string} path @param {string} value */
const is = (path, value) => (/** @type {Request} */ draft) => get(draft, path) === value;
/** @param {Request} draft */
const several = (draft) => assetsOf(draft).length > 1;
const basket = is("contract.on", "basket");
/** @param {Request} draft */
const note = (draft) => !get(draft, "contract.right");
/** @param {Request} draft */
const american = (draft) => !note(draft) && get(draft, "contract.exercise") === "american";
/** @param {Request} draft */
const bermudan = (draft) => !note(draft) && get(draft, "contract.exercise") === "bermudan";
/** @param {Request} draft */
const barrier = (draft) => Boolean(get(draft, "contract.barrier.kind"));
/** @param {Request} draft */
const fixed = (draft) => listAt(draft, "contract.initial_fixings").some((text) => `${text ?? ""}`.trim());
/** Whether a note has any of these terms. @param {string[]} terms */
const noteWith =
  (...terms) =>
  (/** @type {Request} */ draft) =>
    note(draft) && terms.some((term) => get(draft, `contract.note.${term}`));

const STYLES = { american: "American", bermudan: "Bermudan", european: "European" };
const PAYOFFS = { max: "Maximum", min: "Minimum", geometric: "Geometric mean", basket: "Basket" };
const BARRIERS = {
  "": "None",
  down_and_in: "Down and in",
  down_and_out: "Down and out",
  up_and_in: "Up and in",
  up_and_out: "Up and out",
};
const METHODS = Object.fromEntries(["auto", "integral", "pde", "ls", "vf", "wsm", "qtm"].map((m) => [m, m]));
const MODELS = ["volatility_curve", "volatility_surface", "local_volatility", "heston"];

/** By the id of the element that shows them. @type {Record<string, Field[]>} */
// biome-ignore format: one row a field
export const SECTIONS = {
  contract: [
    { path: "contract.right", label: "Type", options: { put: "Put", call: "Call", "": "Note" } },
    { path: "contract.strike", label: "Strike", kind: "amount", isLevel: true, initial: (draft) => (fixed(draft) ? "100%" : "100") },
    { path: "contract.maturity", label: "Maturity, years", kind: "years", dated: "contract.expiry", initial: "1" },
    { path: "contract.exercise", label: "Exercise", options: STYLES, when: (draft) => !note(draft), initial: "american" },
    { path: "contract.exercise_from", label: "Exercise from", kind: "years", dated: "contract.exercise_from_date", when: american, placeholder: "now" },
    { path: "contract.exercise_count", label: "Even dates", kind: "count", when: bermudan, unless: ["exercise_times", "exercise_dates"], initial: "12" },
    { path: "contract.on", label: "Pays on", options: PAYOFFS, when: (draft) => several(draft) || basket(draft), initial: "max" },
    { path: "contract.exercise_times", label: "Listed times or dates", kind: "times", dated: "contract.exercise_dates", when: bermudan, placeholder: "In place of even dates: 6m, 1y" },
    { path: "contract.weights", when: basket },
    { path: "contract.initial_fixings", when: fixed },
    { path: "contract.notional", label: "Notional", kind: "amount", placeholder: "1" },

    { path: "contract.note", when: note },
    { path: "contract.note.payment_count", label: "Even payments", kind: "count", when: note, unless: ["payment_times", "payment_dates"], initial: "4" },
    { path: "contract.note.payment_times", label: "Listed payments", kind: "times", dated: "contract.note.payment_dates", when: note, placeholder: "In place of even payments: 6m, 1y" },
    { path: "contract.note.coupon", label: "Coupon a payment", kind: "fraction", when: note, initial: "0%" },
    { path: "contract.note.coupon_trigger", label: "Coupon trigger", kind: "amount", isLevel: true, when: note, placeholder: "always paid" },
    { path: "contract.note.autocall_level", label: "Autocall level", kind: "amount", isLevel: true, when: note, placeholder: "none" },
    { path: "contract.note.memory", label: "Memory", kind: "flag", when: note },
    { path: "contract.note.missed_coupons", label: "Missed coupons", kind: "count", when: noteWith("memory"), placeholder: "0" },
    { path: "contract.note.issuer_call", label: "Issuer's call", kind: "flag", when: note },
    { path: "contract.note.callable_from", label: "Callable from", kind: "years", dated: "contract.note.callable_from_date", when: noteWith("autocall_level", "issuer_call"), placeholder: "first payment" },

    { path: "contract.barrier", when: barrier },
    { path: "contract.barrier.kind", label: "Barrier", options: BARRIERS },
    { path: "contract.barrier.level", label: "Barrier level", kind: "amount", isLevel: true, when: barrier, initial: () => "" },
    { path: "contract.barrier.observation_count", label: "Even observations", kind: "count", when: barrier, unless: ["observation_times", "observation_dates"], initial: "12" },
    { path: "contract.barrier.touched", label: "Touched", kind: "flag", when: barrier },
    { path: "contract.barrier.observation_times", label: "Listed observations", kind: "times", dated: "contract.barrier.observation_dates", when: barrier, placeholder: "In place of even observations: 6m, 1y" },
  ],
  market: [
    { path: "market.rate", label: "Rate", kind: "fraction", unless: ["rate_curve"], initial: "0%" },
    { path: "market.valuation_date", label: "Valuation date", kind: "date", placeholder: "for dates only" },
    { path: "market.correlation", label: "Correlation", kind: "fraction", when: several, unless: ["correlation_matrix"], initial: "0%" },
    { path: "market.correlation_matrix", when: several },
  ],
  assets: [
    { path: "market.assets[#].name", label: "Name" },
    { path: "market.assets[#].spot", label: "Spot", kind: "amount", initial: "100" },
    { path: "market.assets[#].volatility", label: "Volatility", kind: "fraction", unless: MODELS, initial: "20%" },
    { path: "market.assets[#].dividend_yield", label: "Yield", kind: "fraction", unless: ["yield_curve"], placeholder: "0%" },
    { path: "contract.initial_fixings[#]", label: "Fixing", kind: "amount", when: (draft) => note(draft) || listAt(draft, "contract.initial_fixings").length > 0, placeholder: "none" },
    { path: "contract.weights[#]", label: "Weight", kind: "amount", when: basket, initial: (draft) => `1/${assetsOf(draft).length}` },
  ],
  pricing: [
    { path: "method", label: "Method", options: METHODS, placeholder: "auto" },
    { path: "accuracy.width", label: "Interval width", kind: "amount", placeholder: "default" },
    { path: "accuracy.time_limit_ms", label: "Time limit, ms", kind: "count", placeholder: "10000" },
    { path: "greeks", label: "Greeks", kind: "flag" },
    { path: "risk", label: "Cross-gamma and correlation risk", kind: "flag", adds: ["cross_gamma", "correlation"], when: (draft) => several(draft) || listAt(draft, "risk").length > 0 },
  ],
};

/** @param {number} index */
export const assetFields = (index) =>
  SECTIONS.assets.map((field) => ({ ...field, path: field.path.replace("#", `${index}`) }));

/** @param {Request} draft @returns {Field[]} */
export const fieldsOf = (draft) =>
  Object.entries(SECTIONS)
    .flatMap(([id, fields]) => (id === "assets" ? assetsOf(draft).flatMap((_, i) => assetFields(i)) : fields))
    .map((field) => (field.isLevel && fixed(draft) ? { ...field, kind: "fraction" } : field));

/** @param {Field} field */
export const pathsOf = ({ path, dated }) => (dated ? [path, dated] : [path]);
