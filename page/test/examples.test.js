// The examples, from the form to their prices, and the ways to reach a request: JSON, curl and the keyboard.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { EXAMPLES } from "../site/examples.js";
import { open, service } from "./harness.js";
import { field, link, PHONE, price, refused, requestOf, runCurl } from "./steps.js";

/** @typedef {import("playwright-core").Page} Page */

/** Each method's interval must meet `[low, high]`, and be under `widest`. @param {Page} page @param {number[]} limits */
async function assertIntervals(page, [low, high, widest]) {
  const rows = await page.locator("#methods tbody tr").allTextContents();
  assert.ok(rows.length >= 4);
  for (const row of await page.locator("#methods tbody td:nth-child(3)").allTextContents()) {
    const [from, to] = row.split(" to ").map(Number.parseFloat);
    assert.ok(from <= high && low <= to && to - from < widest, row);
  }
  assert.equal(await page.locator("#methods .interval").count(), rows.length);
}

/** So that a slow machine changes no result. @param {Page} page */
async function allowTime(page) {
  await field(page, "accuracy.time_limit_ms").fill("60 000");
}

test("the thesis's put is estimated, then priced by every method", async (t) => {
  const page = await open(t, service.url);
  await page.getByText("Expect about").waitFor();
  await page.locator("#cost .curve").first().waitFor({ state: "attached" });
  assert.equal(await page.locator(".figure").count(), 0);
  assert.ok(await page.getByLabel("API key").isHidden());

  await allowTime(page);
  assert.ok(Math.abs((await price(page)) - 6.932189) < 1e-3);
  await assertIntervals(page, [6.932189, 6.932189, 0.1]);
  const delta = Number.parseFloat((await page.locator(".greeks td").first().textContent()) ?? "");
  // By a central difference of QuantLib's prices.
  assert.ok(Math.abs(delta + 0.3582) < 0.001, String(delta));
  assert.ok(await page.locator("#boundary .region").isVisible());
});

test("the thesis's max-call is priced as an American and on nine dates", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Example").selectOption("American max-call on five assets");
  await allowTime(page);
  const american = await price(page);
  assert.equal(await page.locator(".greeks tbody tr").count(), 5);

  await field(page, "contract.exercise").selectOption("bermudan");
  await field(page, "contract.exercise_count").fill("9");
  await field(page, "accuracy.width").fill("0,1");
  const bermudan = await price(page);
  // Becker, Cheridito and Jentzen (2019), table 1.
  await assertIntervals(page, [26.138, 26.174, 0.11]);
  assert.ok(bermudan + 0.2 < american && american < bermudan + 0.8, `${bermudan}, ${american}`);
});

test("every other option among the examples is priced and has a boundary", async (t) => {
  const page = await open(t, service.url);
  for (const name of Object.keys(EXAMPLES)
    .slice(2)
    .filter((name) => !EXAMPLES[name].contract.note)) {
    await page.getByLabel("Example").selectOption(name);
    await field(page, "accuracy.width").fill("0.5");
    await allowTime(page);
    assert.ok((await price(page)) > 0);
    assert.ok(await page.locator("#boundary :is(.region, .curve)[d^=M]").first().isVisible(), name);
    assert.deepEqual(await page.locator(".error").allTextContents(), []);
  }
});

test("a European on the surface has the price of its quoted volatility", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Example").selectOption("American put on an implied volatility surface");
  assert.ok(await page.getByRole("textbox", { name: "Volatility" }).isDisabled());
  await field(page, "contract.exercise").selectOption("european");
  await page.getByLabel("Strike").fill("85");
  await page.getByLabel("Interval width").fill("0.5");
  await allowTime(page);
  // Black and Scholes at 26%. The 22.5% of the strike of 100 would give 2.03.
  assert.ok(Math.abs((await price(page)) - 2.9164) < 0.03);
});

test("a note is priced on the terms in the form", async (t) => {
  const page = await open(t, service.url, PHONE);
  await page.getByLabel("Example").selectOption("Callable note on the worst of three");
  await allowTime(page);
  await page.getByLabel("Interval width").fill("10");
  const callable = await price(page);
  assert.equal(await page.innerText("#boundary"), "The holder of a note has nothing to exercise.");
  assert.equal(await page.textContent("#extras"), "");
  assert.ok(await page.locator("#cost .curve").isVisible());
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

  await page.getByLabel("Greeks").uncheck();
  await page.getByLabel("Issuer's call").uncheck();
  assert.ok((await price(page)) > callable + 10);

  await page.getByLabel("Barrier level").fill("60");
  await page.getByLabel("Fixing").nth(1).clear();
  assert.equal((await refused(page))[0], "Barrier level: could be 60% or 6000%; type one of those");
  await page.getByLabel("Barrier level").fill("60%");
  await page.getByText("Fixing: is required").waitFor();
  await page.getByLabel("Remove asset 2").click();
  await field(page, "contract.barrier.kind").selectOption("None");
  assert.deepEqual((await requestOf(page)).contract.initial_fixings, [104.2, 231]);

  // At such low levels the note is sure to be called after a year, with two coupons and the one that was missed.
  for (const [label, text] of [
    ["Coupon trigger", "10%"],
    ["Autocall level", "10%"],
    ["Callable from", "1y"],
    ["Missed coupons", "1"],
  ]) {
    await page.getByLabel(label).fill(text);
  }
  const sure = 90 * Math.exp(-0.015) + 1045 * Math.exp(-0.03);
  assert.ok(Math.abs((await price(page)) - sure) < 0.01);
});

test("cross-gamma and correlation risk are shown for each pair, and leave other risks in the request", async (t) => {
  const { contract, market } = EXAMPLES["Bermudan spread call"];
  const exchange = { ...contract, strike: 0, exercise: "european" };
  const page = await open(t, link(service.url, { contract: exchange, market, risk: ["yield"] }));
  await allowTime(page);
  await page.getByLabel("Cross-gamma").check();
  await price(page);
  const [pair, ...figures] = await page.locator(".pairs tbody :is(th, td)").allTextContents();
  assert.deepEqual([pair, figures.length], ["Diesel, Crude", 2]);
  // The derivatives of Margrabe's formula.
  for (const [i, exact] of [-0.014359, -11.846].entries()) {
    assert.ok(Math.abs(Number.parseFloat(figures[i]) / exact - 1) < 0.02, figures[i]);
  }
  await page.getByLabel("Cross-gamma").uncheck();
  assert.deepEqual((await requestOf(page)).risk, ["yield"]);

  await page.getByLabel("Example").selectOption("Callable note on the worst of three");
  await allowTime(page);
  await page.getByLabel("Interval width").fill("10");
  await page.getByLabel("Cross-gamma").check();
  await price(page);
  assert.deepEqual(await page.locator(".pairs tbody th").allTextContents(), ["A, B", "A, C", "B, C"]);
});

test("the JSON and the form follow each other, and neither loses a field", async (t) => {
  const page = await open(t, service.url);
  await page.getByText("Edit as JSON").click();
  const text = await page.inputValue("#json");
  await page.fill("#json", text.replace('"strike": 100', '"strike": 90, "strik": 1'));
  await page.locator("#json-view .error", { hasText: "contract.strik" }).waitFor();
  assert.equal(await field(page, "contract.strike").inputValue(), "90");
  await field(page, "market.rate").fill("25bp");
  assert.match(await page.inputValue("#json"), /"strik": 1.*"rate": 0.0025/s);

  for (const broken of ["{", "[]", '{"contract": 5, "market": {"assets": [null, 7]}}']) {
    await page.fill("#json", broken);
    await page.locator("#status.error").waitFor();
    assert.equal(await field(page, "market.rate").isDisabled(), broken.length < 3);
  }
});

test("markup and shell syntax in a name stay text", async (t) => {
  const page = await open(t, service.url);
  const name = `<img src=x onerror="alert(1)"><b>O'Neil</b> $(echo no) \`echo no\` \\`;
  await field(page, "market.assets[0].name").fill(name);
  await field(page, "accuracy.width").fill("1");
  const shown = await price(page);
  assert.equal(await page.textContent(".greeks tbody th"), name);
  assert.ok((await page.locator("#boundary text").allTextContents()).includes(`${name.slice(0, 27)}…`));
  assert.equal(await page.locator("main img, main b").count(), 0);

  assert.ok(Math.abs((await runCurl(page)).price - shown) < 0.01);
  const script = `curl() { for word; do :; done; printf %s "$word"; }\n${await page.textContent("#curl")}`;
  assert.equal(
    JSON.parse(execFileSync("sh", ["-c", script], { encoding: "utf8" })).market.assets[0].name,
    name,
  );
});

test("a reply to earlier input is never shown", async (t) => {
  const page = await open(t, service.url);
  /** @type {Promise<import("playwright-core").Route>} */
  const held = new Promise((resolve) => page.route("**/v1/price", resolve, { times: 1 }));
  await page.getByRole("button", { name: "Price" }).click();
  const route = await held;
  const response = await route.fetch();
  await field(page, "contract.strike").fill("120");
  await route.fulfill({ response });
  await page.getByText("Expect about").waitFor();
  assert.equal(await page.locator(".figure").count(), 0);
});

test("it works by keyboard at a phone's width", async (t) => {
  const page = await open(t, service.url, PHONE);
  const tabTo = async (/** @type {string} */ selector) => {
    for (let presses = 0; (await page.locator(`${selector}:focus`).count()) === 0; presses++) {
      assert.ok(presses < 40, `Tab does not reach ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo("#add");
  await page.keyboard.press("Enter");
  await tabTo('[name="accuracy.width"]');
  await page.keyboard.type("2\n");
  await page.getByText("Done.").waitFor({ timeout: 300_000 });
  await tabTo(".slider input");
  await page.keyboard.press("End");
  await page.getByText("At year 3", { exact: true }).waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
