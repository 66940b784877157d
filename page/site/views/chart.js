// Axes for a chart, and the way from its values to its coordinates.

import { svg } from "../dom.js";
import { short } from "./format.js";

/** @typedef {{title: string, low: number, high: number, log?: boolean, label?: (value: number) => string}} Axis */

const [WIDTH, HEIGHT] = [400, 270];
const [TOP, BOTTOM] = [10, HEIGHT - 40];
const MOST_TICKS = 8;
/** The width of a digit in a wide font, and the letters of a title that fit along an axis. */
const [LETTER, LONGEST_TITLE] = [8, 28];

/** Round values: powers of ten, or multiples of 1, 2 or 5 times one. @param {Axis} axis @param {number} most */
function ticks({ low, high, log, label = (value) => short(value, 6) }, most) {
  const [from, to] = log ? [Math.log10(low), Math.log10(high)] : [low, high];
  const least = Math.max((to - from) / most, log ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.ceil(from / step - 1e-9);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, k) => {
    const value = log ? 10 ** ((first + k) * step) : (first + k) * step;
    return { value, text: label(value) };
  });
}

/** The width of the longest label. @param {Axis} axis */
const labelWidth = (axis) => LETTER * Math.max(1, ...ticks(axis, MOST_TICKS).map(({ text }) => text.length));

/** @param {Axis} axis */
const titleOf = ({ title }) =>
  title.length > LONGEST_TITLE ? `${title.slice(0, LONGEST_TITLE - 1)}…` : title;

/** @param {Axis} axis @param {number} start @param {number} end */
function scale({ low, high, log }, start, end) {
  const bend = log ? Math.log : Number;
  return (/** @type {number} */ value) =>
    start + ((end - start) * (bend(value) - bend(low))) / (bend(high) - bend(low));
}

/** @param {string} description For those who cannot see it. @param {Axis} across @param {Axis} up */
export function chart(description, across, up) {
  const [left, right] = [labelWidth(up) + 24, WIDTH - labelWidth(across) / 2 - 2];
  const [x, y] = [scale(across, left, right), scale(up, BOTTOM, TOP)];
  const middle = { "text-anchor": "middle" };
  const fitting = Math.min((right - left) / (labelWidth(across) + LETTER), MOST_TICKS);
  const element = svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    ...ticks(across, fitting).flatMap(({ value, text }) => [
      svg("path", { class: "grid", d: `M${x(value)} ${TOP}V${BOTTOM}` }),
      svg("text", { x: x(value), y: BOTTOM + 19, ...middle }, text),
    ]),
    ...ticks(up, MOST_TICKS).flatMap(({ value, text }) => [
      svg("path", { class: "grid", d: `M${left} ${y(value)}H${right}` }),
      svg("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    svg("text", { x: (left + right) / 2, y: HEIGHT - 5, ...middle }, titleOf(across)),
    svg("text", { transform: `translate(13 ${(TOP + BOTTOM) / 2}) rotate(-90)`, ...middle }, titleOf(up)),
  );
  return {
    element,
    /** One path of several lines, each through its points. @param {string} style @param {number[][][]} lines */
    path: (style, lines) => {
      const pieces = lines.map((line) => line.map(([a, b]) => `${x(a).toFixed(1)} ${y(b).toFixed(1)}`));
      return svg("path", { class: style, d: pieces.map((points) => `M${points.join("L")}`).join("") });
    },
    /** @param {number[]} point @param {string} title */
    dot: ([a, b], title) => svg("circle", { cx: x(a), cy: y(b), r: 3 }, svg("title", {}, title)),
  };
}
