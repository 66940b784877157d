// What a user does on the page, and what the page then holds.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

/** @typedef {import("playwright-core").Page} Page @typedef {import("../site/api.js").Request} Request */

export const PHONE = { width: 360, height: 740 };

/** An American put on one asset, with changes. Its width is so loose that every method is quick. */
export const put = (contract = {}, asset = {}, market = {}) => ({
  contract: { right: "put", strike: 100, maturity: 1, exercise: "american", ...contract },
  market: { rate: 0.05, assets: [{ spot: 100, volatility: 0.2, ...asset }], ...market },
  accuracy: { width: 2, time_limit_ms: 60_000 },
});

/** @param {string} url @param {Request} request */
export const link = (url, request) => `${url}/#${encodeURIComponent(JSON.stringify(request))}`;

/** @param {Page} page @param {string} path */
export const field = (page, path) => page.locator(`[name="${path}"]`);

/** @param {Page} page @returns {Promise<Request>} */
export const requestOf = async (page) => JSON.parse(await page.inputValue("#json"));

/** Waits until the service has accepted the request. @param {Page} page */
export const accepted = (page) => page.getByText("Expect about").waitFor();

/** Waits until the request is refused, and returns the messages. @param {Page} page */
export async function refused(page) {
  await page.getByText("Correct what is marked").waitFor();
  return page.locator("[id^=fault-]").allTextContents();
}

/** Presses Price, and returns the last status. @param {Page} page */
export async function run(page) {
  await page.getByRole("button", { name: "Price" }).click();
  const status = page.locator("#status", { hasText: /Done|Priced|Failed|Correct/ });
  return String(await status.textContent({ timeout: 300_000 }));
}

/** @param {Page} page */
export async function price(page) {
  assert.equal(await run(page), "Done.", (await page.locator(".error").allTextContents()).join());
  return Number(await page.textContent(".figure"));
}

/** Leaves each call of a route without a reply, until `page.unroute`. @param {Page} page @param {string} route */
export const hang = (page, route) => page.route(`**/v1/${route}`, () => {});

/** What the page's command prints in a shell. @param {Page} page */
export async function runCurl(page, variables = {}) {
  const env = { PATH: process.env.PATH, ...variables };
  return JSON.parse(
    execFileSync("sh", ["-c", `${await page.textContent("#curl")} --silent`], { env, encoding: "utf8" }),
  );
}
