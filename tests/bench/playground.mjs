// Takes playground.py's readings in Chromium, once, with profiles in the given folder. Prints JSON.
/* global longest */

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchWithProfile } from "../browser/harness.mjs";
import { button, reload, settled, type } from "../browser/person.mjs";

const [profiles, compressedSite] = process.argv.slice(2);
const BYTES_PER_MS = 20e6 / 8 / 1000;
const ROUND_TRIP_MS = 20;
const CHUNK_BYTES = 1 << 15;
const TYPES = {
  html: "text/html",
  js: "text/javascript",
  mjs: "text/javascript",
  css: "text/css",
  wasm: "application/wasm",
};
const VIEWS = 500;

const host = await slowHost();
const origin = `http://127.0.0.1:${host.address().port}`;
try {
  const ours = await inProfile("mlv", async (page) => ({ ...(await visits(page)), ...(await atWork(page)) }));
  process.stdout.write(JSON.stringify({ ...ours, ...(await inProfile("peer", peerVisits)) }));
} finally {
  host.close().closeAllConnections();
}

/** One line for all requests. The browser's own throttling would miss those of workers. */
async function slowHost() {
  let freeAt = 0;
  const server = createServer(async (request, response) => {
    const name = request.url.replace(/\/$/, "/index.html");
    const body = await readFile(join(compressedSite, `${name}.br`)).catch(() => undefined);
    await sleep(ROUND_TRIP_MS);
    if (!body) return response.writeHead(404).end();
    const headers = { ETag: '"1"', "Cache-Control": "no-cache", "Content-Encoding": "br" };
    if (request.headers["if-none-match"]) return response.writeHead(304, headers).end();
    response.writeHead(200, { ...headers, "Content-Type": TYPES[name.split(".").pop()] ?? "text/plain" });
    for (let at = 0; at < body.length; at += CHUNK_BYTES) {
      const chunk = body.subarray(at, at + CHUNK_BYTES);
      freeAt = Math.max(freeAt, performance.now() - ROUND_TRIP_MS) + chunk.length / BYTES_PER_MS;
      await sleep(freeAt - performance.now());
      response.write(chunk);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function inProfile(name, work) {
  const context = await launchWithProfile(join(profiles, name), { viewport: { width: 1440, height: 900 } });
  context.setDefaultTimeout(300_000);
  return work(await context.newPage()).finally(() => context.close());
}

/** Seconds from the start of the navigation. */
async function shownAt(page, selector) {
  const found = await page.waitForFunction((it) => document.querySelector(it) && performance.now(), selector);
  return (await found.jsonValue()) / 1000;
}

async function visits(page) {
  await page.goto(`${origin}/`, { waitUntil: "commit" });
  const shell = await shownAt(page, ".cm-content");
  await page.locator("progress").waitFor();
  const first = await shownAt(page, ".grid td");
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await page.goto("about:blank");
  await page.goto(`${origin}/`, { waitUntil: "commit" });
  // From inside the page, as Playwright's own search waits up to half a second between its tries.
  await page.waitForFunction(() => {
    const row = document.querySelector('.explorer .row[title*="revenue_by_day"]');
    row?.click();
    return row;
  });
  return { shell, first, second: await shownAt(page, ".grid td") };
}

async function peerVisits(page) {
  const visit = async () => {
    await page.goto("about:blank");
    await page.goto(`${origin}/peer/`, { waitUntil: "commit" });
    return shownAt(page, "output");
  };
  return { peerFirst: await visit(), peerSecond: await visit() };
}

/** Resolves with the longest time, in seconds, for which the main thread ran no timer during `work`. */
async function longestStall(page, work) {
  const timer = await page.evaluate(() => {
    let last = performance.now();
    window.longest = 0;
    return setInterval(
      () => ([window.longest, last] = [Math.max(longest, performance.now() - last), performance.now()]),
    );
  });
  await work();
  return page.evaluate((timer) => (clearInterval(timer), longest / 1000), timer);
}

/** Playwright's own searches would count as stalls. */
async function stallOf(page, label) {
  const target = await button(page, label).elementHandle();
  return longestStall(page, async () => {
    await target.evaluate((it) => it.click());
    await page.waitForFunction(() => document.querySelector(".app").ariaBusy === "false", undefined, { polling: 200 });
  });
}

async function atWork(page) {
  const run = async (sql) => {
    await type(page, sql);
    await button(page, "Run").click();
    await page.locator('.app[aria-busy="false"]').waitFor();
  };
  await settled(page);
  await run(`INSERT INTO bronze.orders (order_id, customer_id, quantity, unit_price, ordered_at)
             SELECT id + 9999, id % 9, id % 5, 2.5, timestamp_seconds(1.77e9 + id * 9) FROM range(1000000)`);
  const refreshStall = await stallOf(page, "Refresh all");

  // Ten layers, each view a join of two in the layer before.
  const source = (at, step) => (at < VIEWS / 10 ? "seed" : `v${at - (at % 50) - 50 + ((at * step) % 50)}`);
  const view = (_, at) =>
    `CREATE MATERIALIZED LAKE VIEW v${at} AS SELECT a.n FROM ${source(at, 1)} a JOIN ${source(at, 7)} b USING (n)`;
  await run(["CREATE TABLE seed AS SELECT 1 AS n", ...Array.from({ length: VIEWS }, view)].join(";\n"));
  await run("INSERT INTO seed VALUES (2)");
  const wideRefreshStall = await stallOf(page, "Refresh all");

  await reload(page);
  const open = await shownAt(page, `[data-name="dbo.v${VIEWS - 1}"]`);
  await button(page, "Collapse dbo").click();
  const [draw, slowestFrame] = await button(page, "Collapse dbo").evaluate(drawAndPan);
  return { refreshStall, wideRefreshStall, open, draw, slowestFrame };
}

/** In the page. */
async function drawAndPan(unfold) {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
  const [start, canvas] = [performance.now(), document.querySelector(".canvas")];
  unfold.click();
  await frame();
  const times = [await frame()];
  for (let step = 0; step < 120; step++) {
    canvas.scrollBy(6, 12);
    times.push(await frame());
  }
  return [(times[0] - start) / 1000, Math.max(...times.slice(1).map((time, at) => time - times[at])) / 1000];
}
