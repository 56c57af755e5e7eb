// The main flow in the system's own Firefox, which Puppeteer can drive and Playwright cannot.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "puppeteer-core";
import { SUITE } from "./fixture.mjs";
import { programOnPath, serve, SITE } from "./harness.mjs";

test("in Firefox, the sample opens, a change is refreshed, and the lake outlasts a reload", SUITE, async (t) => {
  const server = await serve({ "/": SITE });
  t.after(() => server.close());
  const executablePath = programOnPath("FIREFOX", ["firefox", "firefox-esr"]);
  const browser = await launch({ browser: "firefox", executablePath, defaultViewport: { width: 1440, height: 900 } });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const settled = () => page.waitForSelector('.app[aria-busy="false"]', { timeout: 120_000 });
  const texts = (selector) => page.$$eval(selector, (all) => all.map((element) => element.textContent));
  const press = async (selector) => {
    await page.click(selector);
    await settled();
  };
  const run = async (sql) => {
    await page.click('[aria-label="New script"]');
    await page.keyboard.type(sql);
    await press(".script .primary");
  };

  await page.goto(server.origin);
  await settled();
  assert.equal((await texts(".grid tbody tr")).length, 14);
  await run("DELETE FROM bronze.orders WHERE ordered_at >= '2026-03-04'");
  assert.match((await texts('[data-name="gold.revenue_by_day"]'))[0], /Stale/);
  await press(".lineage .bar button");
  await page.reload();
  await settled();
  await run("SELECT count(*) FROM gold.revenue_by_day");
  assert.deepEqual(await texts(".grid td"), ["3"]);
});
