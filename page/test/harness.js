// A service and a proxy on free loopback ports, and a browser that can reach nothing else.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { chromium } from "playwright-core";

/** @param {Record<string, string>} variables */
export async function startService(variables = {}) {
  const program = process.env.SNELL ?? assert.fail("run scripts/check-page, or set SNELL to the program");
  const folder = mkdtempSync(join(tmpdir(), "snell-page-"));
  const child = spawn(program, ["serve", "--bind", "127.0.0.1:0"], {
    env: { ...variables, SNELL_DATA: folder },
    stdio: ["ignore", "ignore", "pipe"],
  });
  child.on("exit", () => rmSync(folder, { recursive: true }));
  let log = "";
  for await (const line of createInterface(child.stderr)) {
    log += line;
    const url = line.match(/http:\/\/127\.0\.0\.1:\d+/)?.[0];
    if (url) {
      child.stderr.resume();
      return { url, stop: () => child.kill("SIGKILL") };
    }
  }
  throw new Error(`the service did not start: ${log}`);
}

/**
 * Serves the service under `/tools/snell/` and nothing else, and rewrites no reply.
 * @param {import("node:test").TestContext} test @param {string} service
 */
export async function startProxy(test, service) {
  const prefix = "/tools/snell/";
  const proxy = createServer((call, answer) => {
    const { url = "", method, headers } = call;
    if (!url.startsWith(prefix)) return answer.writeHead(404).end();
    const onward = request(`${service}/${url.slice(prefix.length)}`, { method, headers }, (reply) =>
      reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    call.pipe(onward).on("error", () => answer.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  test.after(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (proxy.address()).port}${prefix}`;
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM || assert.fail("install chromium, or set CHROMIUM to it"),
  args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});

/** Shared by the tests of a file. */
export const service = await startService();
after(async () => {
  service.stop();
  await browser.close();
});

/**
 * The test fails if the page throws, breaks its security policy, or asks for anything from elsewhere.
 * @param {import("node:test").TestContext} test @param {string} url
 */
export async function open(test, url, viewport = { width: 1360, height: 900 }) {
  const page = await browser.newPage({ viewport });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => {
    if (message.type() === "error" && !/status of (401|422|503)/.test(message.text()))
      faults.push(message.text());
  });
  await page.route(
    (address) => address.origin !== new URL(url).origin,
    (route) => {
      faults.push(route.request().url());
      return route.abort();
    },
  );
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}
