// Finds where the rule exercises in a plane of states, a column at a time.

import { post } from "../api.js";
import { spread } from "./schedule.js";

/** The parts into which the gap between two rows is cut where the decision changes. */
const PARTS = 12;

/**
 * For each of `columns`, the stretches `[from, to]` of the rising `rows` in which the rule exercises.
 * The service keeps the rule, so the second, finer call needs no new fit.
 * @param {import("../api.js").Request} request
 * @param {{columns: number[], rows: number[], state: (x: number, y: number) => object}} plane
 * @param {AbortSignal} signal
 */
export async function exerciseRegion(request, { columns, rows, state }, signal) {
  /** @typedef {{column: number, y: number, exercise: boolean}} Probe */
  /** @param {number} column @param {number[]} ys @returns {Probe[]} */
  const probes = (column, ys) => ys.map((y) => ({ column, y, exercise: false }));
  /** @param {Probe[]} asked */
  const decide = async (asked) => {
    if (asked.length === 0) return;
    const states = asked.map(({ column, y }) => state(columns[column], y));
    const { decisions } = await post(
      "exercise",
      { ...request, greeks: undefined, risk: undefined, states },
      signal,
    );
    for (const [i, probe] of asked.entries()) probe.exercise = decisions[i].exercise;
  };

  const coarse = columns.flatMap((_, column) => probes(column, rows));
  await decide(coarse);
  const fine = coarse.flatMap(({ column, y, exercise }, i) => {
    const next = coarse[i + 1];
    const changes = next?.column === column && next.exercise !== exercise;
    return changes ? probes(column, spread(y, next.y, PARTS).slice(1, -1)) : [];
  });
  await decide(fine);

  const all = [...coarse, ...fine].sort((a, b) => a.y - b.y);
  return columns.map((_, column) => {
    const own = all.filter((probe) => probe.column === column);
    /** @type {number[][]} */
    const stretches = [];
    for (const [i, { y, exercise }] of own.entries()) {
      if (!exercise) continue;
      if (!own[i - 1]?.exercise) stretches.push([y, y]);
      stretches[stretches.length - 1][1] = y;
    }
    return stretches;
  });
}
