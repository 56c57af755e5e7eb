// The requests that the worker makes for the engine.
/* global host */

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { before, describe, test } from "node:test";
import { openLake, SUITE, useHostedFolder, useSite } from "./fixture.mjs";

const newTab = useSite({ scriptedEngine: true });
const hosted = useHostedFolder();

async function tabWithGet(t) {
  const page = await newTab(t);
  const worker = await openLake(page, { storage: "memory" });
  const getInWorker = async ([url, range]) => {
    const { status, body, headers } = await host.fetch(url, range);
    return { status, text: new TextDecoder().decode(body), headers: JSON.parse(headers) };
  };
  return { page, get: (kind, path, range) => worker.evaluate(getInWorker, [hosted.url(kind, path), range]) };
}

describe("the host's fetch", SUITE, () => {
  before(() => writeFile(hosted.path("digits"), "0123456789"));

  test("gets a range in one request, with the headers that the host exposes", async (t) => {
    const { get } = await tabWithGet(t);
    hosted.stats();
    const { status, text, headers } = await get("plain", "digits", "bytes=2-4");
    assert.deepEqual([status, text, headers["content-range"]], [206, "234", "bytes 2-4/10"]);
    assert.deepEqual(hosted.stats(), { requests: 1, bytes: 3 });
    assert.equal((await get("no-expose", "digits", "bytes=2-4")).headers["content-range"], undefined);
  });

  test("revalidates a whole file, but caches none whose address may hold a key", async (t) => {
    const { get } = await tabWithGet(t);
    for (const [path, bytes] of [
      ["digits", 0],
      ["digits?sig=letmein", 10],
    ]) {
      await get("plain", path);
      hosted.stats();
      assert.equal((await get("plain", path)).text, "0123456789");
      assert.deepEqual(hosted.stats(), { requests: 1, bytes });
    }
  });

  test("tells an answer that CORS hides from a dropped connection, and from a host that is down", async (t) => {
    const { page, get } = await tabWithGet(t);
    assert.equal((await get("plain", "missing")).status, 404);
    assert.equal((await get("cors-on-success", "missing")).status, 0);
    assert.equal((await get("no-cors", "digits", "bytes=0-1")).status, 0);

    let drops = 1;
    await page.context().route("**/plain/**", (route) => (drops-- > 0 ? route.abort() : route.continue()));
    assert.equal((await get("plain", "digits")).status, 200);
    drops = Infinity;
    await assert.rejects(get("plain", "digits"), /did not answer/);
  });

  test("sends no cookie, even to the page's own origin", async (t) => {
    const page = await newTab(t);
    await page.evaluate(() => (document.cookie = "session=1; path=/"));
    const worker = await openLake(page, { storage: "memory" });
    const [request] = await Promise.all([
      page.context().waitForEvent("request"),
      worker.evaluate((url) => host.fetch(url, undefined), page.url()),
    ]);
    assert.equal(await request.headerValue("cookie"), null);
  });
});
