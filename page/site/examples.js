// Requests to start from.

/** @param {string} name */
const stock = (name) => ({ name, spot: 100, volatility: 0.2, dividend_yield: 0.1 });
const maxCall = { right: "call", on: "max", strike: 100, maturity: 3 };

/** @type {Record<string, import("./api.js").Request>} */
export const EXAMPLES = {
  "American put": {
    contract: { right: "put", strike: 100, maturity: 3, exercise: "american" },
    market: { rate: 0.08, assets: [{ name: "Stock", spot: 100, volatility: 0.2 }] },
  },
  "American max-call on five assets": {
    contract: { ...maxCall, exercise: "american" },
    market: { rate: 0.05, correlation: 0, assets: ["A", "B", "C", "D", "E"].map(stock) },
  },
  "Bermudan max-call on two assets": {
    contract: { ...maxCall, exercise: "bermudan", exercise_count: 9 },
    market: { rate: 0.05, correlation: 0, assets: ["A", "B"].map(stock) },
    accuracy: { width: 0.04 },
  },
  "Bermudan spread call": {
    contract: {
      right: "call",
      on: "basket",
      weights: [1, -1],
      strike: 5,
      maturity: 1,
      exercise: "bermudan",
      exercise_count: 12,
    },
    market: {
      rate: 0.03,
      correlation: 0.6,
      assets: [
        { name: "Diesel", spot: 110, volatility: 0.3, dividend_yield: 0.08 },
        { name: "Crude", spot: 100, volatility: 0.25, dividend_yield: 0.01 },
      ],
    },
    accuracy: { width: 0.04 },
  },
  "Put with dates, a rate curve and cash dividends": {
    contract: { right: "put", strike: 50, expiry: "2028-01-21", exercise: "american" },
    market: {
      valuation_date: "2027-01-04",
      rate_curve: [
        { time: 0.5, zero_rate: 0.045 },
        { time: 2, zero_rate: 0.05 },
      ],
      assets: [
        {
          name: "Utility",
          spot: 48,
          volatility: 0.25,
          dividends: [
            { date: "2027-04-15", amount: 0.6 },
            { date: "2027-10-14", amount: 0.6 },
          ],
        },
      ],
    },
  },
  "Bermudan put under Heston": {
    contract: { right: "put", strike: 100, maturity: 1, exercise: "bermudan", exercise_count: 12 },
    market: {
      rate: 0.05,
      assets: [
        {
          name: "Index",
          spot: 100,
          heston: {
            variance: 0.04,
            mean_reversion: 2,
            long_variance: 0.04,
            vol_of_vol: 0.3,
            correlation: -0.7,
          },
        },
      ],
    },
    accuracy: { width: 0.05 },
  },
  "American put on an implied volatility surface": {
    contract: { right: "put", strike: 95, maturity: 1, exercise: "american" },
    market: {
      rate: 0.04,
      assets: [
        {
          name: "Index",
          spot: 100,
          volatility_surface: [
            { time: 0.25, strikes: [80, 90, 100, 110], volatilities: [0.31, 0.26, 0.215, 0.19] },
            { time: 1, strikes: [70, 85, 100, 115, 130], volatilities: [0.305, 0.26, 0.225, 0.2, 0.19] },
          ],
        },
      ],
    },
  },
  "Callable note on the worst of three": {
    contract: {
      on: "min",
      initial_fixings: [104.2, 57.8, 231],
      strike: 1,
      notional: 1000,
      maturity: 2,
      barrier: { kind: "down_and_in", level: 0.6, observation_count: 1 },
      note: { payment_count: 4, coupon: 0.045, coupon_trigger: 0.7, memory: true, issuer_call: true },
    },
    market: {
      rate: 0.03,
      correlation: 0.55,
      assets: [
        { name: "A", spot: 110.5, volatility: 0.24, dividend_yield: 0.02 },
        { name: "B", spot: 52.1, volatility: 0.31, dividend_yield: 0.03 },
        { name: "C", spot: 240, volatility: 0.2, dividend_yield: 0.01 },
      ],
    },
    accuracy: { width: 2 },
  },
};
