import assert from "node:assert/strict";
import { launch } from "../browser/harness.mjs";

/**
 * Opens a page in a browser of its own. The test fails if the page throws, or asks for a file that was not shipped.
 * Start every server first: Node runs no later clean-up once this one has failed.
 */
export async function openPage(t, url) {
  const browser = await launch();
  const context = await browser.newContext();
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error()));
  context.on("response", (response) => response.status() === 404 && faults.push(response.url()));
  t.after(async () => {
    await browser.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  const answer = await page.goto(url);
  assert.ok(answer.ok(), await answer.text());
  return page;
}
