// Reading what people type, and editing a request.

import assert from "node:assert/strict";
import { test } from "node:test";
import { EXAMPLES } from "../site/examples.js";
import { toRequest, withAsset, withoutAsset, withText } from "../site/request/draft.js";
import { fieldsOf } from "../site/request/fields.js";
import { display, parse } from "../site/request/numbers.js";
import { get } from "../site/request/paths.js";
import { exerciseTimes } from "../site/request/schedule.js";
import { priceTexts } from "../site/views/format.js";

/** @param {import("../site/request/numbers.js").Kind} kind @param {Record<string, unknown>} cases */
function assertReads(kind, cases) {
  for (const [text, value] of Object.entries(cases)) assert.deepEqual(parse(text, kind), value, text);
}

test("numbers are read as people type them", () => {
  assertReads("amount", {
    " 100 ": 100,
    "+5.": 5,
    ".5": 0.5,
    "−0,125": -0.125,
    "1.250": 1.25,
    "1E3": 1000,
    "": undefined,
  });
  assertReads("amount", {
    "$1,250.50": 1250.5,
    "1.250,5 €": 1250.5,
    "1\u202f250,5": 1250.5,
    "1'250": 1250,
    "1,000,000": 1e6,
  });
  assertReads("fraction", { 0.07: 0.07, "7%": 0.07, "1,1 %": 0.011, "-25 bp": -0.0025 });
  assertReads("years", { "18M": 1.5, "2 years": 2, "73d": 0.2, "1/12": 1 / 12 });
  assertReads("times", { "2027-06-18 10:30 2027-12-17T09:00": ["2027-06-18 10:30", "2027-12-17T09:00"] });
  assertReads("times", { "2027-06-18\t2027-12-17, ": ["2027-06-18", "2027-12-17"] });
  assertReads("times", { "0.25,0.5, 1": [0.25, 0.5, 1], "0,25; 1": [0.25, 1], "6 months 1y": [0.5, 1] });
});

test("what is ambiguous or no number is refused", () => {
  assert.throws(() => parse("1,250", "amount"), /could be 1250 or 1.250/);
  assert.throws(() => parse("2", "fraction"), /could be 2% or 200%/);
  assert.throws(() => parse("2.5", "count"), /whole number/);
  assert.throws(() => parse("1,5 6", "times"), /decimal marks/);
  assert.throws(() => parse("6m 2028-01-03", "times"), /all dates or all times/);
  for (const date of ["01/02/2028", "1.2.2028", "2028-1-2"])
    assert.throws(() => parse(date, "years"), /2027-06-18/);
  for (const text of [
    "abc",
    "5%",
    "1m",
    "0x10",
    "1e999",
    "1/0",
    "1,2,3",
    "1 2",
    "1.250.5",
    "10²",
    "-",
    "Infinity",
  ]) {
    assert.throws(() => parse(text, "amount"), /must be a number/, text);
  }
});

test("what is shown reads back as the same number", () => {
  for (let points = -10_000; points <= 10_000; points += 7) {
    assert.equal(parse(display(points / 1e4, "fraction"), "fraction"), points / 1e4);
  }
});

test("weights and correlations follow their assets", () => {
  const request = {
    contract: { on: "basket", weights: [2, 3] },
    market: {
      assets: [{ spot: 1 }, { name: "B", spot: 2 }],
      correlation_matrix: [
        [1, 0.5],
        [0.5, 1],
      ],
    },
  };
  const three = toRequest(withAsset(request)).request;
  assert.equal(JSON.stringify(three.market.correlation_matrix), "[[1,0.5,0],[0.5,1,0],[0,0,1]]");
  const two = withoutAsset(three, 0);
  assert.deepEqual(two.contract.weights, [3, 1 / 3]);
  assert.equal(JSON.stringify(two.market.correlation_matrix), "[[1,0],[0,1]]");
  assert.deepEqual(toRequest(withoutAsset(two, 1)).request, {
    contract: { on: "basket", weights: [3] },
    market: { assets: [{ name: "B", spot: 2 }] },
  });
});

test("any choice and back, or one more asset and back, gives the same request", () => {
  for (const example of Object.values(EXAMPLES)) {
    const request = { method: "auto", ...example };
    const trips = [withoutAsset(withAsset(request), example.market.assets.length)];
    for (const field of fieldsOf(request)) {
      const own = get(request, field.path);
      for (const other of own ? Object.keys(field.options ?? {}) : []) {
        trips.push(withText(withText(request, field, other), field, own));
      }
    }
    for (const draft of trips) assert.deepEqual(toRequest(draft), { request, faults: [] });
  }
});

test("dates become years by the day count", () => {
  const contract = {
    exercise: "bermudan",
    expiry: "2027-06-30",
    exercise_dates: ["2027-04-01", "2027-06-30"],
  };
  const market = { valuation_date: "2027-01-01", day_count: "act/360" };
  assert.deepEqual(exerciseTimes({ contract, market }), [0.25, 0.5]);
  // Six hours before the close.
  for (const valuation_date of ["2027-06-30 10:00", "2027-06-30T10:00:00-04:00"]) {
    assert.deepEqual(exerciseTimes({ contract, market: { ...market, valuation_date } }), [0.25 / 360]);
  }
});

test("an interval is rounded outwards, and a wide one leaves the price its digits", () => {
  for (const [price, low, high, shown] of [
    [6.93219, 6.91299, 6.95101, "6.932 in 6.912 to 6.952"],
    [2.78, 2.78, 14, "2.78 in 2.78 to 14.00"],
    [0, 0, 14, "0.000 in 0.000 to 14.000"],
    [6.04e-14, 6.011e-14, 6.089e-14, "0.00000000000006040 in 0.00000000000006011 to 0.00000000000006089"],
  ]) {
    const texts = priceTexts(/** @type {any} */ ({ price, interval: { low, high } }));
    assert.equal(`${texts.price} in ${texts.interval}`, shown);
  }
});
