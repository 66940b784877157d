// Figures for people to read.

/** @param {number} value */
export function short(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return isPlain ? String(rounded) : rounded.toExponential().replace("+", "");
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 0.9995) return `${short(1000 * ms, 2)} µs`;
  return ms < 995 ? `${short(ms, 2)} ms` : `${short(ms / 1000, 2)} s`;
}

/** @param {number} bytes */
export const memory = (bytes) =>
  bytes < 1e6 ? `${short(bytes / 1e3, 2)} kB` : `${short(bytes / 1e6, 2)} MB`;

/**
 * The decimals that show two digits of `uncertainty`, and at most `most` digits of `value`.
 * @param {number} value @param {number} uncertainty
 */
export function decimals(value, uncertainty, most = 7) {
  const unit = Math.max(uncertainty / 10, Math.abs(value) * 10 ** (1 - most));
  return unit > 0 ? Math.min(Math.max(-Math.floor(Math.log10(unit)), 0), 24) : 2;
}

/** The ends are rounded outwards, so that they still hold the value. @param {import("../api.js").Price} reply */
export function priceTexts({ price, interval: { low, high } }) {
  // However wide the interval, the price keeps three digits, unless it is next to nothing beside the width.
  const width = high - low;
  const places = decimals(price, Math.min(width, Math.max(Math.abs(price) / 10, width / 1000)));
  /** @param {number} end @param {number} direction */
  const outwards = (end, direction) => {
    const nearest = Number(end.toFixed(places));
    return (direction * (nearest - end) < 0 ? nearest + direction * 10 ** -places : nearest).toFixed(places);
  };
  return { price: price.toFixed(places), interval: `${outwards(low, -1)} to ${outwards(high, 1)}` };
}
