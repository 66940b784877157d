// The panels say what happened, and fit a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { EXAMPLES } from "../site/examples.js";
import { open, service } from "./harness.js";
import { accepted, hang, link, PHONE, price, put, refused, run } from "./steps.js";

/** @typedef {import("playwright-core").Page} Page */

const MAX_CALL = { ...EXAMPLES["Bermudan max-call on two assets"], accuracy: put().accuracy };

/** The spot at which the boundary's line begins, as read off the axis. @param {Page} page */
const firstEdge = (page) =>
  page.evaluate(() => {
    const labels = [...document.querySelectorAll("#boundary text[text-anchor=end]")];
    const [[y0, v0], [y1, v1]] = labels.map((text) => [
      Number(text.getAttribute("y")) - 4,
      Number(text.textContent),
    ]);
    const { y } = /** @type {SVGPathElement} */ (document.querySelector("#boundary .curve")).getPointAtLength(
      0,
    );
    const share = (y - y0) / (y1 - y0);
    return v1 === 10 * v0 ? v0 * 10 ** share : v0 + share * (v1 - v0);
  });

test("the price says whether it converged, and keeps its digits in a wide interval", async (t) => {
  const page = await open(t, link(service.url, put()));
  await price(page);
  assert.match(await page.innerText("#price"), /Converged/);

  const settings = { upper_bound: false, training_paths: 2000, test_paths: 2000 };
  await page.goto(link(service.url, { ...MAX_CALL, method: "ls", settings }));
  assert.equal(await run(page), "Priced, but not converged.");
  assert.match(await page.innerText("#price"), /^1\d\.\d\s+1\d\.\d to \d+\.\d,.*Not converged/s);
  assert.match(
    (await page.locator("#methods .note").allTextContents()).join("|"),
    /^\* ls did not converge[^|]*$/,
  );
});

test("a method that reached the width is not said to stop short, whatever was predicted", async (t) => {
  const page = await open(t, link(service.url, put()));
  await page.route("**/v1/estimate", async (route) => {
    const body = (await (await route.fetch()).text()).replaceAll(/"reachable": ?true/g, '"reachable":false');
    await route.fulfill({ body });
  });
  await page.reload();
  await page.getByText("† Predicted to stop short").waitFor();
  await price(page);
  assert.doesNotMatch(await page.innerText("#methods"), /[*†]|short/);
});

test("an edit that leaves an error takes the old intervals and forecasts away", async (t) => {
  const page = await open(t, link(service.url, put()));
  await price(page);
  await page.getByLabel("Strike").fill("-1");
  assert.equal(await page.locator("#methods .interval, .figure").count(), 0);
  await refused(page);
  assert.equal(await page.locator("#results :is(table, svg)").count(), 0);
});

test("the status names each part that failed", async (t) => {
  const page = await open(t, link(service.url, put()));
  await page.route("**/v1/{price,exercise}", (route) =>
    /"states"|"method":"vf"/.test(route.request().postData() ?? "")
      ? route.fulfill({ status: 503, body: "<h1>A proxy's page</h1>" })
      : route.continue(),
  );
  assert.equal(await run(page), "Priced, but the boundary and vf failed.");
  assert.equal(await page.innerText("#boundary"), "Failed: the reply had status 503.");
});

test("the boundary is drawn wherever it lies", async (t) => {
  // A boundary lies between the perpetual option's, K·β/(β − 1), and its limit at the maturity, K·r/q.
  for (const [request, least, most] of /** @type {[object, number, number][]} */ ([
    [put({ maturity: 3 }, { dividend_yield: 0.03 }, { rate: 0.02 }), 33.3, 66.7],
    [put({ right: "call" }, { dividend_yield: 0.002 }), 2500, 3530],
  ])) {
    const page = await open(t, link(service.url, request));
    await price(page);
    const edge = await firstEdge(page);
    assert.ok(least < edge && edge < most, `${edge}`);
  }
});

test("a call without dividends is said never to be exercised early", async (t) => {
  const page = await open(t, link(service.url, put({ right: "call" })));
  await price(page);
  assert.match(await page.innerText("#boundary"), /^Early exercise never pays/);
});

test("a call is exercised just before its ex-date, above the critical spot", async (t) => {
  const page = await open(
    t,
    link(service.url, put({ right: "call" }, { dividends: [{ time: 0.8, amount: 3 }] })),
  );
  await price(page);
  const [spot, time] = String(await page.textContent("#boundary circle"))
    .split(" at ")
    .map(Number.parseFloat);
  // S − 100 equals the Black–Scholes call on S − 3 with 0.2 years left at 105.83. A day more adds a little.
  assert.ok(Math.abs(spot - 105.9) < 0.3 && Math.abs(time - 0.8) < 0.004, `${spot} at ${time}`);
  assert.equal((await page.getAttribute("#boundary .ex-date", "d"))?.match(/M/g)?.length, 1);
});

test("a put's boundary has its ex-dates", async (t) => {
  const dividends = [0.3, 0.8, 1.3].map((time) => ({ time, amount: 1 }));
  const page = await open(t, link(service.url, put({}, { dividends })));
  await price(page);
  assert.equal((await page.getAttribute("#boundary .ex-date", "d"))?.match(/M/g)?.length, 2);
});

test("a contract that is valued at a time of day has its boundary", async (t) => {
  const dividends = ["2027-01-04", "2027-01-06"].map((date) => ({ date, amount: 0.01 }));
  const page = await open(t, link(service.url, put({}, { dividends })));
  await page.getByLabel("Maturity").fill("2027-01-08");
  await page.getByLabel("Valuation date").fill("2027-01-04 10:30");
  await price(page);
  assert.equal((await page.getAttribute("#boundary .ex-date", "d"))?.match(/M/g)?.length, 1);
  assert.ok(await page.locator("#boundary .region").isVisible());
});

test("the region's slider works after Stop", async (t) => {
  const page = await open(t, link(service.url, MAX_CALL));
  await page.route("**/v1/price", (route) => {
    if (!route.request().postDataJSON().method) route.continue();
  });
  await page.getByRole("button", { name: "Price" }).click();
  await page.getByText("Comparing with").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("slider").press("End");
  await page.getByText("At year 3", { exact: true }).waitFor();

  await hang(page, "exercise");
  await page.getByRole("slider").press("Home");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.unroute("**/v1/exercise");
  await page.getByRole("slider").press("ArrowRight");
  await page.getByText("At year 0.667").waitFor();
});

test("the cost chart has a point for each width that the service calls reachable, and no other", async (t) => {
  const request = {
    ...MAX_CALL,
    method: "ls",
    settings: { test_paths: 1000 },
    accuracy: { time_limit_ms: 500 },
  };
  const page = await open(t, link(service.url, request));
  await accepted(page);
  await page.locator("#cost svg").waitFor();
  /** @type {string[]} */
  const reachable = [];
  await page.route("**/v1/estimate", async (route) => {
    const [response, { accuracy }] = [await route.fetch(), route.request().postDataJSON()];
    for (const forecast of accuracy.width ? (await response.json()).methods : []) {
      if (forecast.reachable) reachable.push(`${forecast.method} ${accuracy.width.toFixed(3)}`);
    }
    await route.fulfill({ response });
  });
  await page.reload();
  await page.locator("#cost svg").waitFor();
  const drawn = (await page.locator("#cost circle").allTextContents()).map((title) =>
    title.replace(/:.* for (.*)/, (_, width) => ` ${Number(width).toFixed(3)}`),
  );
  assert.deepEqual(drawn.sort(), reachable.sort());
  assert.ok(drawn.length < 4 * 7);
});

test("at a phone's width nothing overflows, and no number or label is cut off", async (t) => {
  const basket = structuredClone(EXAMPLES["Bermudan spread call"]);
  for (const asset of basket.market.assets) Object.assign(asset, { spot: 14512.25, volatility: 0.23125 });
  basket.contract.weights = [1.0625, -0.9375];
  for (const [request, width] of /** @type {[object, number][]} */ ([
    [basket, 500],
    [put({ strike: 0.0001234 }, { spot: 0.0001234 }), 1e-5],
    [put({ strike: 1.5e-9 }, { spot: 1.5e-9 }), 1e-10],
    [put({ strike: 3e12 }, { spot: "3e12" }), 1e11],
  ])) {
    const page = await open(
      t,
      link(service.url, { ...request, accuracy: { ...put().accuracy, width } }),
      PHONE,
    );
    await price(page);
    const faults = await page.evaluate(() => {
      const boxes = [
        ...document.querySelectorAll("html, .card, #methods, #methods td:not(.bar), .asset input"),
      ];
      const clipped = boxes.filter((box) => box.scrollWidth > box.clientWidth);
      const labels = [...document.querySelectorAll(".chart text")];
      const hidden = labels.filter((label) => {
        const [own, frame] = [label, label.parentElement ?? label].map((each) =>
          each.getBoundingClientRect(),
        );
        const meets = (/** @type {DOMRect} */ other) =>
          own.left < other.right &&
          other.left < own.right &&
          own.top < other.bottom &&
          other.top < own.bottom;
        const isCovered = labels.some((other) => other !== label && meets(other.getBoundingClientRect()));
        return isCovered || own.left < frame.left || own.right > frame.right;
      });
      return [...clipped, ...hidden].map((element) => element.outerHTML.slice(0, 120));
    });
    assert.deepEqual(faults, []);
  }
});
