// The public API. The key stays in this module, and is gone when the page is closed.

/**
 * @typedef {Record<string, any>} Request Any JSON object: the service, not the page, validates it.
 * @typedef {{field: string, message: string}} Fault
 * @typedef {{value: number, std_error: number}} Measured
 * @typedef {{delta: Measured[], gamma: Measured[], vega: Measured[], rho: Measured, theta: Measured,
 *   cross_gamma?: Measured[][], correlation?: Measured[][]}} Greeks
 * @typedef {{low: number, high: number, confidence: number, kind: string}} Interval
 * @typedef {{price: number, interval: Interval, method: string, converged: boolean, warnings: string[],
 *   greeks?: Greeks, cost: {elapsed_ms: number}}} Price
 * @typedef {{method: string, predicted_ms: number, predicted_bytes: number, reachable: boolean}} Forecast
 * @typedef {{recommended: string, methods: Forecast[]}} Estimate
 * @typedef {{price: Price, estimate: Estimate, exercise: {decisions: {exercise: boolean}[]}}} Replies
 */

/** A call that brought no result. `status` is 0 where no reply came. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail @param {Fault[]} faults */
  constructor(status, detail, faults = []) {
    super(detail);
    this.status = status;
    this.faults = faults;
  }
}

let key = "";

export const hasKey = () => key !== "";

/** @param {string} text */
export function useKey(text) {
  key = text.trim();
}

/**
 * Never returns once `signal` is aborted, so a late reply cannot reach the page.
 * @template {keyof Replies} R
 * @param {R} route
 * @param {Request | string} request A string is sent as it is.
 * @param {AbortSignal} signal
 * @returns {Promise<Replies[R]>}
 */
export async function post(route, request, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const body = typeof request === "string" ? request : JSON.stringify(request);
  const response = await fetch(`v1/${route}`, { method: "POST", headers, body, signal }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  signal.throwIfAborted();
  if (!response) throw new Problem(0, "the service cannot be reached");
  if (response.ok && reply) return reply;
  const detail = reply?.detail ?? `the reply had status ${response.status}`;
  const wait = Number(response.headers.get("Retry-After"));
  throw new Problem(response.status, wait ? `${detail}; try again in ${wait} s` : detail, reply?.errors);
}

/**
 * For a call whose failure spoils only its own part of the page.
 * @param {unknown} error
 */
export function asProblem(error) {
  if (error instanceof Problem && error.status !== 401) return error;
  throw error;
}
