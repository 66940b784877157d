// A row for each method: its forecast, and then its interval on a scale that all share.

import { Problem } from "../api.js";
import { html, note, svg, table } from "../dom.js";
import { duration, memory, priceTexts } from "./format.js";

/** @typedef {import("../api.js").Price} Price */

/** @type {Record<string, string>} */
const NAMES = {
  integral: "boundary equation",
  pde: "finite differences",
  ls: "Longstaff–Schwartz",
  vf: "value regression",
  wsm: "stochastic mesh",
  qtm: "quantization tree",
};

/** @param {Price} reply @param {Price[]} all The first is the price at the top of the page. */
function bar({ price, interval }, all) {
  const low = Math.min(...all.map((each) => each.interval.low));
  const high = Math.max(...all.map((each) => each.interval.high));
  /** @param {number} value */
  const at = (value) => `${high > low ? 2 + (96 * (value - low)) / (high - low) : 50}%`;
  return svg(
    "svg",
    { "aria-hidden": "true" },
    svg("line", { class: "guide", x1: at(all[0].price), x2: at(all[0].price), y1: "-40%", y2: "140%" }),
    svg("line", { class: "interval", x1: at(interval.low), x2: at(interval.high), y1: "50%", y2: "50%" }),
    svg("circle", { cx: at(price), cy: "50%", r: 4 }),
  );
}

/**
 * @param {import("../api.js").Estimate} estimate
 * @param {Map<string, Price | Problem>} outcomes By method, so far.
 */
export function methodsView({ methods }, outcomes = new Map()) {
  const prices = [...outcomes.values()].flatMap((outcome) => (outcome instanceof Problem ? [] : [outcome]));
  // What a method did counts for more than what it was predicted to do.
  const doubted = methods.filter(({ method, reachable }) => !reachable && !outcomes.has(method));
  /** @param {import("../api.js").Forecast} forecast */
  const row = (forecast) => {
    const { method, predicted_ms, predicted_bytes } = forecast;
    const outcome = outcomes.get(method);
    const reply = outcome instanceof Problem ? undefined : outcome;
    const drawn = html("td", { class: "bar" }, ...(reply ? [bar(reply, prices)] : []));
    return html(
      "tr",
      { "data-method": method },
      html("th", { scope: "row", class: "swatch" }, `${method} `, html("small", {}, NAMES[method] ?? "")),
      outcome instanceof Problem ? html("td", { class: "error" }, outcome.message) : drawn,
      html(
        "td",
        { class: "ends" },
        reply ? `${priceTexts(reply).interval}${reply.converged ? "" : "*"}` : "–",
      ),
      html("td", { class: "spare" }, memory(predicted_bytes)),
      html("td", {}, `${duration(predicted_ms)}${doubted.includes(forecast) ? "†" : ""}`),
      html("td", {}, reply ? duration(reply.cost.elapsed_ms) : "–"),
    );
  };
  const header = [
    html("th", {}, "Method"),
    html("td", { class: "bar" }),
    html("th", { class: "ends" }, "Interval"),
    html("th", { class: "spare" }, "Memory"),
    html("th", {}, "Predicted"),
    html("th", {}, "Took"),
  ];
  return [
    table(header, methods.map(row)),
    ...prices
      .filter(({ converged }) => !converged)
      .map(({ method, warnings }) => note(`* ${method} did not converge: ${warnings.join("; ")}.`)),
    ...(doubted.length > 0 ? [note("† Predicted to stop short of the width.")] : []),
  ];
}
