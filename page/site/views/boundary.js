// Where to exercise: against time for one asset, and in the plane of the first two spots for more.

import { asProblem, Problem } from "../api.js";
import { errorNote, html, note } from "../dom.js";
import { assetName, assetsOf } from "../request/paths.js";
import { exerciseRegion } from "../request/region.js";
import { exDates, exerciseTimes, lastChances, spread, thin } from "../request/schedule.js";
import { runTask } from "../status.js";
import { chart } from "./chart.js";
import { short } from "./format.js";

/** @typedef {import("../api.js").Request} Request */

/** Every state lists every spot, so the calls grow with the assets. */
const MOST_ASSETS = 50;
const [SPOT_COLUMNS, ROWS, SEARCH_TIMES] = [96, 48, 12];
/** One asset's boundary is sought from the strike over this factor to the strike times it. */
const SEARCH_FACTOR = 100;

/**
 * Joins each column's stretches to those that they touch in the next.
 * @param {number[]} columns @param {number[][][]} region @returns {number[][][]} Corners, anticlockwise from the lower left.
 */
const tiles = (columns, region) =>
  columns.slice(1).flatMap((right, i) =>
    region[i].flatMap(([from, to]) =>
      region[i + 1]
        .filter(([low, high]) => low <= to && from <= high)
        .map(([low, high]) => [
          [columns[i], from],
          [right, low],
          [right, high],
          [columns[i], to],
        ]),
    ),
  );

/** @param {any} asset */
const stateOf = (asset) => (/** @type {number} */ time, /** @type {number} */ spot) => ({
  time,
  spots: [spot],
  variance: asset.heston?.variance,
});

/**
 * A range of spots that holds the boundary, the strike and today's spot, from a search at a few early times.
 * @param {Request} request @param {number[]} times @param {AbortSignal} signal
 */
async function findRange(request, times, signal) {
  const [asset] = assetsOf(request);
  const { strike, weights, initial_fixings } = request.contract;
  const centre = Math.abs((strike * (initial_fixings?.[0] ?? 1)) / (weights?.[0] ?? 1)) || asset.spot;
  // Densest about the strike.
  const rows = spread(-1, 1, 2 * ROWS).map((u) => centre * SEARCH_FACTOR ** (u * Math.abs(u)));
  const early = times.slice(0, -1);
  const columns = [
    early[0],
    ...thin(early, SEARCH_TIMES),
    ...lastChances(request).filter((t) => early.includes(t)),
  ];
  const region = await exerciseRegion(request, { columns, rows, state: stateOf(asset) }, signal);
  const [least, most] = [rows[0], rows[2 * ROWS]];
  if (region.flat().length === 0) return { pays: false, low: least, high: most, log: true };
  // Only each time's edge nearest the strike: a fitted rule may have false ones where no path went.
  /** @type {(a: number, b: number) => number} */
  const byNearness = (a, b) => Math.abs(a - centre) - Math.abs(b - centre);
  const edges = region.flatMap((stretches) => stretches.flat().sort(byNearness).slice(0, 1)).sort(byNearness);
  const typical = edges[edges.length >> 1] / centre;
  const log = typical < 0.1 || typical > 10;
  const [low, high] = [Math.min(centre, asset.spot, ...edges), Math.max(centre, asset.spot, ...edges)];
  if (log) return { pays: true, low: low / 2, high: high * 2, log };
  const margin = Math.max(0.25 * (high - low), 0.01 * high);
  return { pays: true, low: Math.max(low - margin, low / 2), high: high + margin, log };
}

/** @param {Request} request @param {number[]} times @param {AbortSignal} signal */
async function againstTime(request, times, signal) {
  const [[asset], maturity, drops] = [assetsOf(request), Math.max(...times), exDates(request)];
  const { pays, low, high, log } = await findRange(request, times, signal);
  if (!pays) {
    return [note(`Early exercise never pays, at any spot from ${short(low)} to ${short(high)}.`)];
  }
  const inner = log ? spread(Math.log(low), Math.log(high), ROWS).map(Math.exp) : spread(low, high, ROWS);
  const rows = [low, ...inner.slice(1, -1), high];
  const region = await exerciseRegion(request, { columns: times, rows, state: stateOf(asset) }, signal);

  const { element, path, dot } = chart(
    "The spots at which to exercise, against time",
    { title: "Years from now", low: 0, high: maturity },
    { title: assetName(request, 0), low, high, log },
  );
  /** @param {number[]} point */
  const isEdge = ([, spot]) => spot > low && spot < high;
  const shapes = request.contract.exercise === "american" ? tiles(times, region) : [];
  const edges = shapes.flatMap((corners) => [corners.slice(0, 2), corners.slice(2)]);
  // A time that no tile reaches is drawn as a bar: a Bermudan date, or a call's last chance before a dividend.
  const tiled = new Set(shapes.flat().map(([time]) => time));
  const bars = times.flatMap((time, i) =>
    tiled.has(time) ? [] : region[i].map((stretch) => stretch.map((spot) => [time, spot])),
  );
  element.append(
    path(
      "ex-date",
      drops.map((time) => [low, high].map((spot) => [time, spot])),
    ),
    path("region", shapes),
    path("curve", [...edges.filter((edge) => edge.every(isEdge)), ...bars]),
    ...bars
      .flat()
      .filter(isEdge)
      .map((end) => dot(end, `${short(end[1], 4)} at ${short(end[0])} years`)),
    path("guide", [[0, maturity].map((time) => [time, asset.spot])]),
  );
  const dividends = drops.length > 0 ? ", and the amber dots the ex-dates" : "";
  const variance = asset.heston ? " The variance is today's." : "";
  return [element, note(`Exercise in the blue. The dashes mark today's spot${dividends}.${variance}`)];
}

/**
 * Spans two deviations of each spot, within reason, or twice that if the rule exercises nowhere in those.
 * @param {Request} request @param {number} time @param {number} maturity @param {AbortSignal} signal
 * @returns {Promise<Node[]>}
 */
async function plane(request, time, maturity, signal, zoom = 1) {
  const spots = assetsOf(request).map((asset) => asset.spot);
  const [across, up] = assetsOf(request).map(({ spot, volatility }, i) => {
    const factor = Math.exp(
      zoom * Math.min(Math.max(2 * (volatility ?? 0.25) * Math.sqrt(maturity), 0.1), 1),
    );
    return { title: assetName(request, i), low: spot / factor, high: spot * factor };
  });
  const [columns, rows] = [spread(across.low, across.high, SPOT_COLUMNS), spread(up.low, up.high, ROWS)];
  /** @type {(first: number, second: number) => object} */
  const state = (first, second) => ({ time, spots: [first, second, ...spots.slice(2)] });
  const shapes = tiles(columns, await exerciseRegion(request, { columns, rows, state }, signal));
  if (shapes.length === 0 && zoom === 1) return plane(request, time, maturity, signal, 2);
  const { element, path, dot } = chart(
    `The spots at which to exercise after ${short(time)} years`,
    across,
    up,
  );
  element.append(path("region", shapes), dot(spots, "Today's spots"));
  const others = spots.length > 2 ? "; the other assets stay at theirs" : "";
  const finding = shapes.length > 0 ? "Exercise in the blue." : "Exercise pays at none of these spots then.";
  return [element, note(`${finding} The dot marks today's spots${others}.`)];
}

/** @param {Request} request @param {number[]} times @param {AbortSignal} signal */
async function regions(request, times, signal) {
  const middle = Math.floor((times.length - 1) / 2);
  const slider = html("input", { type: "range", min: 0, max: times.length - 1, value: middle });
  const [caption, holder] = [html("span"), html("div")];
  /** @param {AbortSignal} signal */
  const draw = async (signal) => {
    const time = times[slider.valueAsNumber];
    holder.replaceChildren(...(await plane(request, time, Math.max(...times), signal)));
    caption.textContent = slider.ariaValueText = `At year ${short(time)}`;
  };
  // Each move is a task of its own, so the slider outlives Stop.
  let move = new AbortController();
  slider.addEventListener("input", () => {
    move.abort();
    move = new AbortController();
    runTask(async (signal, say) => {
      say("Finding the boundary…");
      const outcome = await draw(signal).catch(asProblem);
      if (outcome instanceof Problem) holder.replaceChildren(errorNote(`Failed: ${outcome.message}.`));
    }, move);
  });
  await draw(signal);
  return [html("label", { class: "slider" }, caption, slider), holder];
}

/** @param {Request} request @param {AbortSignal} signal */
export async function boundaryView(request, signal) {
  if (request.contract.note) return [note("The holder of a note has nothing to exercise.")];
  if (request.contract.barrier) return [note("It is not drawn for a barrier option.")];
  const [times, assets] = [exerciseTimes(request), assetsOf(request).length];
  if (times.length === 1) return [note("This contract can be exercised only at its maturity.")];
  if (assets > MOST_ASSETS) return [note(`It is drawn for up to ${MOST_ASSETS} assets.`)];
  return assets === 1 ? againstTime(request, times, signal) : regions(request, times, signal);
}
