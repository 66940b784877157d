// The page before a service that wants a key, hangs, is busy, or stands behind a proxy.

import assert from "node:assert/strict";
import { test } from "node:test";
import { EXAMPLES } from "../site/examples.js";
import { open, service, startProxy, startService } from "./harness.js";
import { accepted, hang, link, price, put, run, runCurl } from "./steps.js";

const KEY = "a-key-for-this-test-only";

/** @param {import("node:test").TestContext} test @param {Record<string, string>} variables */
async function ownService(test, variables) {
  const { url, stop } = await startService(variables);
  test.after(stop);
  return url;
}

test("a key is asked for, and stays out of the command, the address and the history", async (t) => {
  const page = await open(t, await ownService(t, { SNELL_API_KEYS: KEY }));
  for (const [prompt, typed] of [
    ["needs an API key", "not-the-key"],
    ["refused that key", KEY],
  ]) {
    await page.getByText(prompt).waitFor();
    await page.keyboard.type(`${typed}\n`);
  }
  await page.getByLabel("Strike").fill("105");
  await accepted(page);
  const kept = await page.evaluate(() =>
    JSON.stringify([location.href, history.state, localStorage, sessionStorage]),
  );
  assert.ok(kept.includes("105") && !`${kept}${await page.content()}`.includes(KEY));
  assert.ok((await runCurl(page, { SNELL_API_KEY: KEY })).price > 0);
});

test("the key box leaves the focus with someone who is typing", async (t) => {
  const page = await open(t, await ownService(t, { SNELL_API_KEYS: KEY }));
  await page.getByText("Waiting for the API key").waitFor();
  await page.getByLabel("Name", { exact: true }).fill("Sie");
  await page.getByText("Waiting for the API key").waitFor();
  await page.keyboard.type("mens");
  assert.equal(await page.getByLabel("Name", { exact: true }).inputValue(), "Siemens");
});

test("a service that hangs shows a status and Stop, at every call", async (t) => {
  const page = await open(t, link(service.url, put()));
  for (const [route, status] of [
    ["estimate", "Checking the request…"],
    ["price", "Pricing…"],
    ["exercise", "Finding the boundary…"],
  ]) {
    await hang(page, route);
    const asked = page.waitForRequest(`**/v1/${route}`);
    await page.getByRole("button", { name: "Price" }).click();
    await asked;
    assert.equal(await page.textContent("#status"), status);
    await page.getByRole("button", { name: "Stop" }).click();
    assert.equal(await page.textContent("#status"), "Stopped.");
    await page.unroute(`**/v1/${route}`);
  }
  await price(page);
});

test("a busy service's 503 says when to try again, and the page goes on working", async (t) => {
  const url = await ownService(t, { SNELL_THREADS: "1", SNELL_QUEUE_LIMIT: "1" });
  const example = EXAMPLES["American max-call on five assets"];
  const endless = { ...example, settings: { test_paths: 1e10 }, accuracy: { time_limit_ms: 60_000 } };
  const page = await open(t, link(url, endless));
  await accepted(page);

  // Three calls of the same size as the page's: one runs, and the first reply shows that their queue takes no more.
  const others = new AbortController();
  const call = () =>
    fetch(`${url}/v1/price`, { method: "POST", body: JSON.stringify(endless), signal: others.signal });
  assert.equal((await Promise.race([call(), call(), call()])).status, 503);
  assert.match(await run(page), /^Failed: .*; try again in \d+ s\.$/);
  assert.equal(await page.locator(".figure, [aria-invalid]").count(), 0);

  others.abort();
  await page.goto(link(url, put()));
  assert.ok((await price(page)) > 0);
});

test("the page and the API reference work behind a proxy, under a sub-path", async (t) => {
  const base = await startProxy(t, await ownService(t, { SNELL_NO_AUTH: "true" }));
  const page = await open(t, base);
  await page.getByLabel("Interval width").fill("2");
  assert.ok(Math.abs((await price(page)) - 6.932) < 0.1);
  assert.ok(page.url().startsWith(`${base}#`));
  assert.ok((await page.textContent("#curl"))?.startsWith(`curl '${base}v1/price'`));

  await page.getByRole("link", { name: "API reference" }).click();
  await page.getByText("/v1/estimate").first().waitFor();
  await page.goto(`${base}docs`);
  assert.equal(page.url(), `${base}docs/`);
  await page.locator('[data-path="/v1/estimate"]').click();
  await page.getByRole("button", { name: "Try it out" }).click();
  const answered = page.waitForResponse("**/v1/estimate");
  await page.getByRole("button", { name: "Execute" }).click();
  const reply = await answered;
  assert.deepEqual([reply.url(), reply.status()], [`${base}v1/estimate`, 200]);
});
