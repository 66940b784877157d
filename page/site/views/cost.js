// Each method's predicted time against the width of its interval.

import { post } from "../api.js";
import { html, note, svg } from "../dom.js";
import { assetsOf } from "../request/paths.js";
import { chart } from "./chart.js";
import { duration, short } from "./format.js";

/** As shares of the power of ten nearest the contract's scale. */
const WIDTHS = [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2];

/** @param {import("../api.js").Request} request @param {AbortSignal} signal */
export async function costView(request, signal) {
  const { contract } = request;
  const unit =
    contract.note || contract.initial_fixings ? 1 : Math.max(...assetsOf(request).map((asset) => asset.spot));
  const size = 10 ** Math.round(Math.log10(unit * (contract.notional ?? 1)));
  const widths = WIDTHS.map((share) => share * size);
  /** Width and milliseconds, by method. @type {Map<string, number[][]>} */
  const curves = new Map();
  // Widest first, which every method reaches, so that they keep the order of the table.
  for (const width of widths.toReversed()) {
    const { methods } = await post(
      "estimate",
      { ...request, accuracy: { ...request.accuracy, width } },
      signal,
    );
    for (const { method, predicted_ms } of methods.filter(({ reachable }) => reachable)) {
      curves.set(method, [...(curves.get(method) ?? []), [width, Math.max(predicted_ms, 1e-3)]]);
    }
  }
  if (curves.size === 0)
    return [
      note(
        `No method is predicted to reach a width from ${short(widths[0])} to ${short(Math.max(...widths))}.`,
      ),
    ];

  const powers = [...curves.values()].flat().map(([, ms]) => Math.log10(ms));
  const [low, high] = [Math.floor(Math.min(...powers)), Math.floor(Math.max(...powers)) + 1];
  const { element, path, dot } = chart(
    "Predicted time of each method against the width of the interval",
    { title: "Width of the interval", low: widths[0], high: widths[widths.length - 1], log: true },
    { title: "", low: 10 ** low, high: 10 ** high, log: true, label: duration },
  );
  const legend = html("p", { class: "legend" });
  for (const [method, points] of curves) {
    const dots = points.map((point) => dot(point, `${method}: ${duration(point[1])} for ${short(point[0])}`));
    element.append(svg("g", { "data-method": method }, path("curve", [points]), ...dots));
    legend.append(html("span", { class: "swatch", "data-method": method }, method));
  }
  return [element, legend, note("A curve ends where its method is predicted to stop short of the width.")];
}
