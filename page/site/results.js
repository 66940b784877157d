// Makes the calls for one request, and shows each reply as it comes.

import { asProblem, Problem, post } from "./api.js";
import { byId, errorNote, note } from "./dom.js";
import { conclude } from "./status.js";
import { boundaryView } from "./views/boundary.js";
import { costView } from "./views/cost.js";
import { duration } from "./views/format.js";
import { methodsView } from "./views/methods.js";
import { priceView } from "./views/price.js";

/** @typedef {import("./api.js").Request} Request @typedef {import("./api.js").Estimate} Estimate */

const FORECASTS = ["methods", "cost"];

/** @type {Estimate | undefined} */
let lastEstimate;

/** @param {string} id @param {Node[]} nodes */
function show(id, nodes) {
  byId(id).replaceChildren(...nodes);
  byId(id).inert = false;
}

/** Shows a view, or why it failed. Returns whether it did. @param {string} id @param {Promise<Node[]>} view */
async function fails(id, view) {
  const outcome = await view.catch(asProblem);
  show(id, outcome instanceof Problem ? [errorNote(`Failed: ${outcome.message}.`)] : outcome);
  return outcome instanceof Problem;
}

/** No result outlives the input that it was for. Forecasts fade until new ones come, so the page keeps still. */
export function clearResults() {
  show("price", [note("Not priced yet.")]);
  show("boundary", [note("Drawn with the price.")]);
  show("methods", lastEstimate ? methodsView(lastEstimate) : []);
  for (const id of FORECASTS) byId(id).inert = true;
}

/** For when no new forecasts will come. */
export function dropOldForecasts() {
  if (byId("methods").inert) lastEstimate = undefined;
  for (const id of FORECASTS) if (byId(id).inert) show(id, [note("No forecast yet.")]);
}

/**
 * @param {Request} request
 * @param {string} text The request as typed: the service refuses faults, such as a repeated field, that parsing hides.
 * @param {AbortSignal} signal
 */
export async function showEstimate(request, text, signal) {
  const estimate = await post("estimate", text, signal);
  lastEstimate = estimate;
  show("methods", methodsView(estimate));
  const method = (request.method ?? "auto") === "auto" ? estimate.recommended : request.method;
  const own = estimate.methods.find((forecast) => forecast.method === method);
  const all = duration(estimate.methods.reduce((sum, forecast) => sum + forecast.predicted_ms, 0));
  const first = own ? `${duration(own.predicted_ms)} for the price by ${method}, and ` : "";
  show("price", [note(`Not priced yet. Expect about ${first}${all} to compare all the methods.`)]);
  return estimate;
}

/**
 * Prices the request, then draws its boundary, then prices it by each other method.
 * @param {Request} request @param {Estimate} estimate @param {AbortSignal} signal @param {(doing: string) => void} say
 */
async function showPrices(request, estimate, signal, say) {
  say("Pricing…");
  const reply = await post("price", request, signal);
  /** @type {Map<string, import("./api.js").Price | Problem>} */
  const outcomes = new Map([[reply.method, reply]]);
  show("price", priceView(reply, request));
  show("methods", methodsView(estimate, outcomes));
  // Where the results lie below the form.
  byId("price").scrollIntoView({ block: "nearest", behavior: "smooth" });

  say("Finding the boundary…");
  const failures = (await fails("boundary", boundaryView(request, signal))) ? ["the boundary"] : [];

  for (const { method } of estimate.methods.filter(({ method }) => method !== reply.method)) {
    say(`Comparing with ${method}…`);
    // Settings belong to the request's own method.
    const other = { ...request, method, settings: undefined, greeks: undefined, risk: undefined };
    const outcome = await post("price", other, signal).catch(asProblem);
    if (outcome instanceof Problem) failures.push(method);
    show("methods", methodsView(estimate, outcomes.set(method, outcome)));
  }
  return { converged: reply.converged, failures };
}

/**
 * Draws the cost, prices if asked to, and says how it all went.
 * @param {Request} request @param {Estimate} estimate @param {boolean} price
 * @param {AbortSignal} signal @param {(doing: string) => void} say
 */
export async function showResults(request, estimate, price, signal, say) {
  say("Predicting the cost…");
  const cost = fails("cost", costView(request, signal));
  const prices = price ? showPrices(request, estimate, signal, say) : undefined;
  // Neither may outlast the task, even where the other fails.
  await Promise.allSettled([cost, prices]);
  const [costFailed, priced] = await Promise.all([cost, prices]);
  if (!priced) return;
  const failures = [...priced.failures, ...(costFailed ? ["the cost chart"] : [])];
  if (failures.length > 0) {
    conclude(`Priced, but ${new Intl.ListFormat("en").format(failures)} failed.`, { failed: true });
  } else conclude(priced.converged ? "Done." : "Priced, but not converged.", { failed: !priced.converged });
}
