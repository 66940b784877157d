// The price and its Greeks.

import { html, note, table } from "../dom.js";
import { assetName } from "../request/paths.js";
import { decimals, duration, priceTexts, short } from "./format.js";

/** @param {import("../api.js").Measured} greek */
function measured({ value, std_error }) {
  const places = decimals(value, 10 * std_error, 4);
  const error = std_error > 0 ? [html("small", {}, ` ±${short(std_error, 1)}`)] : [];
  return [value.toFixed(places), ...error];
}

/** @param {import("../api.js").Greeks} greeks @param {import("../api.js").Request} request */
function greeksView({ delta, gamma, vega, rho, theta }, request) {
  const header = ["Greeks", "Delta", "Gamma", "Vega"].map((name) => html("th", {}, name));
  const rows = delta.map((_, i) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", title: assetName(request, i) }, assetName(request, i)),
      ...[delta, gamma, vega].map((list) => html("td", {}, ...measured(list[i]))),
    ),
  );
  const whole = html("p", {}, "Rho ", ...measured(rho), " · Theta ", ...measured(theta));
  const units = note("Per unit of spot, per 1.00 of volatility or rate, and per year.");
  return html("div", { class: "greeks" }, table(header, rows), whole, units);
}

/** A row for each pair of assets. @param {import("../api.js").Greeks} greeks @param {import("../api.js").Request} request */
function pairsView({ delta, cross_gamma, correlation }, request) {
  if (delta.length < 2 || !(cross_gamma || correlation)) return [];
  const header = ["Pair", "Cross-gamma", "Correlation"].map((name) => html("th", {}, name));
  /** @param {number} i @param {number} j */
  const row = (i, j) => {
    const names = `${assetName(request, i)}, ${assetName(request, j)}`;
    const cells = [cross_gamma, correlation].map((matrix) =>
      html("td", {}, ...(matrix ? measured(matrix[i][j]) : ["–"])),
    );
    return html("tr", {}, html("th", { scope: "row", title: names }, names), ...cells);
  };
  const rows = delta.flatMap((_, i) => delta.flatMap((_, j) => (i < j ? row(i, j) : [])));
  const units = note("Per unit of each spot, and per 1.00 of the pair's correlation.");
  return [html("div", { class: "greeks pairs" }, table(header, rows), units)];
}

/** @param {import("../api.js").Price} reply @param {import("../api.js").Request} request */
export function priceView(reply, request) {
  const { price, interval } = priceTexts(reply);
  const { kind, confidence } = reply.interval;
  const basis =
    kind === "statistical" ? `with ${short(100 * confidence, 8)}% confidence` : "by its error estimate";
  const summary = html(
    "div",
    {},
    html("p", { class: "figure" }, price),
    html("p", {}, kind === "exact" ? "Exact" : `${interval}, ${basis}`),
    html(
      "p",
      { class: "note" },
      html(
        "strong",
        { class: reply.converged ? "" : "error" },
        reply.converged ? "Converged" : "Not converged",
      ),
      ` · by ${reply.method === "auto" ? "a formula" : reply.method}, in ${duration(reply.cost.elapsed_ms)}`,
    ),
    ...reply.warnings.map((warning) => html("p", { class: "warning" }, warning)),
  );
  return reply.greeks
    ? [summary, greeksView(reply.greeks, request), ...pairsView(reply.greeks, request)]
    : [summary];
}
