// What the user typed stays as typed, and its faults are named in the form's own words.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, service } from "./harness.js";
import { accepted, field, link, price, put, refused, requestOf, run } from "./steps.js";

test("a refused number keeps its text and its message, and nothing is priced", async (t) => {
  for (const [path, text, message] of [
    ["contract.strike", "4,500", "Strike: could be 4500 or 4.500; type one of those"],
    ["market.assets[0].spot", "1O5", "Spot: must be a number such as 1250.5, not “1O5”"],
    ["accuracy.time_limit_ms", "30,000", "Time limit, ms: could be 30000 or 30.000; type one of those"],
  ]) {
    const page = await open(t, service.url);
    let priced = 0;
    page.on("request", (call) => (priced += Number(call.url().endsWith("/v1/price"))));
    await field(page, path).clear();
    await field(page, path).pressSequentially(text);
    for (const step of [
      () => page.getByLabel("Type").selectOption("call"),
      () => page.getByText("Add an asset").click(),
      () => page.reload(),
      () => run(page),
    ]) {
      await step();
      assert.equal((await refused(page))[0], message);
      assert.equal(await field(page, path).inputValue(), text);
    }
    assert.equal(priced, 0);
    assert.equal(await page.textContent("#curl"), "# Correct the request first.");
  }
});

test("dates and weights outlive a change of Exercise or Pays on, and an edit of the JSON", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Example").selectOption("Bermudan spread call");
  const dates = ["2027-03-19", "2027-09-17", "2027-12-17"];
  await page.getByLabel("Valuation date").fill("2027-01-04");
  await page.getByLabel("Maturity").fill(dates[2]);
  await page.getByLabel("Listed times or dates").fill(dates.join(" "));
  await page.getByLabel("Interval width").fill("1");
  const [before, first] = [await requestOf(page), await price(page)];
  assert.deepEqual([before.contract.exercise_dates, before.contract.weights], [dates, [1, -1]]);

  await field(page, "contract.exercise").selectOption("american");
  await page.getByLabel("Pays on").selectOption("max");
  await accepted(page);
  await page.getByText("Edit as JSON").click();
  await page.fill("#json", `${await page.inputValue("#json")} `);
  await field(page, "contract.exercise").selectOption("bermudan");
  await page.getByLabel("Pays on").selectOption("basket");
  assert.deepEqual(await requestOf(page), before);
  assert.equal(await price(page), first);
});

test("a double click removes one asset, and Back restores it", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Example").selectOption("American max-call on five assets");
  const names = async () =>
    JSON.stringify((await requestOf(page)).market.assets, ["name"])
      .match(/[A-E]/g)
      ?.join("");
  await page.getByLabel("Remove asset 2").dblclick();
  assert.equal(await names(), "ACDE");
  await page.goBack();
  await page.getByLabel("Remove asset 5").waitFor();
  assert.equal(await names(), "ABCDE");
});

test("the contract outlives Reload, Back and the list of examples, and a link shares it", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Strike").fill("1 234,5");
  await page.getByLabel("Name", { exact: true }).fill("Société #1 & 100%");
  const request = await requestOf(page);
  const arrow = (/** @type {string} */ key) => page.getByLabel("Example").press(key);
  for (const [leave, comeBack] of [
    [() => page.reload(), () => {}],
    [() => page.goto(`${service.url}/health`), () => page.goBack()],
    [() => arrow("ArrowDown"), () => arrow("ArrowUp")],
    [() => arrow("ArrowDown"), () => page.goBack()],
  ]) {
    await leave();
    await comeBack();
    await page
      .locator("#example option:checked", { hasText: "Your contract" })
      .waitFor({ state: "attached" });
    assert.equal(await page.getByLabel("Strike").inputValue(), "1 234,5");
    assert.deepEqual(await requestOf(page), request);
  }
  assert.deepEqual(await requestOf(await open(t, page.url())), request);

  const cutShort = await open(t, page.url().slice(0, -20));
  assert.match((await refused(cutShort)).join(), /JSON/);
});

test("unfinished JSON outlives Reload", async (t) => {
  const page = await open(t, service.url);
  await page.getByText("Edit as JSON").click();
  await page.fill("#json", '{"contract": {"strike": 9');
  await page.reload();
  await refused(page);
  assert.equal(await page.inputValue("#json"), '{"contract": {"strike": 9');
});

test("every bad field is marked at once, in the form's words, until it is corrected", async (t) => {
  const page = await open(t, service.url);
  await page.getByLabel("Example").selectOption("Bermudan max-call on two assets");
  const entries = [
    ["contract.strike", "1,050", "1,050.00", "Strike: could be 1050 or 1.050; type one of those"],
    ["contract.maturity", "", "3", "Maturity, years: is required"],
    ["market.rate", "150%", "5%", "Rate: must be between -100% and 100%, not 150%"],
    ["market.assets[0].volatility", "-5%", "0.2", "Volatility: must be between 0% and 500%, not -5%"],
    ["market.assets[1].volatility", "20", "20 %", "Volatility: could be 20% or 2000%; type one of those"],
    ["accuracy.width", "-1", "1", "Interval width: must be above 0, not -1"],
    // The service stops at this fault, before it checks the others.
    ["accuracy.time_limit_ms", "99 999", "", "Time limit, ms: is 99999, past the limit of 60000"],
  ];
  // Sound, though it cannot be checked without the maturity.
  await page.getByLabel("Listed times or dates").fill("18m, 3y");
  for (const [path, bad] of entries) await field(page, path).fill(bad);
  assert.deepEqual(
    (await refused(page)).map((message) => message.replace(/(?<=60000).*/, "")),
    entries.map((entry) => entry[3]),
  );
  assert.equal(await page.locator("[aria-invalid]").count(), entries.length);

  for (const [path, , good] of entries) await field(page, path).fill(good);
  await accepted(page);
  assert.equal(await page.locator("[aria-invalid], .error").count(), 0);
  assert.equal(await field(page, "market.assets[0].volatility").inputValue(), "20%");
  const { contract } = await requestOf(page);
  assert.deepEqual(
    [contract.strike, contract.exercise_times, contract.exercise_count],
    [1050, [1.5, 3], undefined],
  );

  await page.getByLabel("Listed times or dates").clear();
  assert.equal((await requestOf(page)).contract.exercise_count, 9);
});

test("a message names other fields by their labels", async (t) => {
  const page = await open(t, link(service.url, put()));
  await page.getByLabel("Maturity").fill("2028-01-21");
  assert.match((await refused(page)).join(), /^Valuation date: .*“Maturity, years”/);
});
