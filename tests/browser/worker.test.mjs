// How the library carries calls to its worker, and copes when the worker fails.
/* global failureOf, host, importFromSite, lake */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openLake, STORAGES, SUITE, useSite } from "./fixture.mjs";

const newTab = useSite({ scriptedEngine: true });

async function tabWithLake(t, storage = "memory") {
  const page = await newTab(t);
  return { page, worker: await openLake(page, { storage }) };
}

const openFailure = (page, options) =>
  page.evaluate(async (options) => failureOf((await importFromSite("mlv.js")).Lakehouse.open(options)), options);

const bytesAt = (worker, path) => worker.evaluate(async (path) => [...(await host.read(path, 0, 99))], path);

describe("opening", SUITE, () => {
  for (const [file, cause] of [
    ["worker.js", /worker\.js did not load/],
    ["mlv_engine.js", /mlv_engine\.js/],
  ]) {
    test(`fails once when ${file} is missing`, async (t) => {
      const page = await newTab(t);
      let attempts = 0;
      await page.context().route(`**/${file}`, (route) => {
        attempts++;
        return route.fulfill({ status: 404 });
      });
      const failure = await openFailure(page, { storage: "memory" });
      assert.equal(failure.class, "ENGINE_LOAD_FAILED");
      assert.match(failure.message, cause);
      assert.equal(attempts, 1);
    });
  }

  test("passes on the engine's refusal, and refuses an unknown storage", async (t) => {
    const page = await newTab(t);
    assert.equal((await openFailure(page, { storage: "memory", name: "refused" })).class, "BAD_LAKE");
    assert.equal((await openFailure(page, { storage: "disk" })).message, 'storage must be "memory" or "browser".');
  });
});

describe("a call", SUITE, () => {
  test("delivers its events in order before its answer, even to a listener that throws", async (t) => {
    const { page } = await tabWithLake(t);
    const heard = await page.evaluate(async () => {
      const heard = [];
      const onEvent = (event) => {
        heard.push(event.message);
        throw new Error("a bug in the listener");
      };
      heard.push(await lake.sql('"answer"', { onEvent }));
      return heard;
    });
    assert.deepEqual(heard, ["first", "second", "answer"]);
  });

  test("loses no digit of a number", async (t) => {
    const { page } = await tabWithLake(t);
    const cases = [
      ["9007199254740991", 9007199254740991],
      ["9007199254740992", 9007199254740992n],
      ["-9223372036854775808", -9223372036854775808n],
      ["12.500000000000000000", 12.5],
      ["0.000000000000000000", 0],
      ["0.30000000000000004", 0.30000000000000004],
      ["1.7976931348623157E308", Number.MAX_VALUE],
      ["2.9802322387695313E-8", 2 ** -25],
      ["0.10000000000000001", "0.10000000000000001"],
      ["12345678901234567890.12", "12345678901234567890.12"],
      ['{"in":[9007199254740993]}', { in: [9007199254740993n] }],
      ['"9007199254740993"', "9007199254740993"],
    ];
    const values = await page.evaluate((json) => lake.sql(json), `[${cases.map(([json]) => json).join(",")}]`);
    assert.deepEqual(
      values,
      cases.map(([, value]) => value),
    );
  });

  test("stores every kind of contents, and leaves the caller its buffer", async (t) => {
    const { page, worker } = await tabWithLake(t);
    const kept = await page.evaluate(async () => {
      const bytes = new Uint8Array([1, 2, 3, 4]);
      const contents = { view: bytes.subarray(1, 3), buffer: bytes.buffer, blob: new Blob([bytes]), text: "é" };
      const puts = Object.entries(contents).map(([path, value]) => lake.putFile(path, value));
      puts.push(lake.request({ type: "putFile", path: "raw" }, { bytes }));
      bytes.fill(9);
      await Promise.all(puts);
      return [...bytes];
    });
    assert.deepEqual(kept, [9, 9, 9, 9]);
    const expected = { view: [2, 3], buffer: [1, 2, 3, 4], blob: [1, 2, 3, 4], text: [195, 169], raw: [1, 2, 3, 4] };
    for (const [path, bytes] of Object.entries(expected)) assert.deepEqual(await bytesAt(worker, path), bytes);
    assert.equal((await page.evaluate(() => failureOf(lake.putFile("number", 5)))).name, "TypeError");
  });

  test("ends when the lake is closed, and later ones are refused", async (t) => {
    const { page } = await tabWithLake(t);
    const classes = await page.evaluate(async () => {
      const running = failureOf(lake.sql("hang"));
      await lake.close();
      return [(await running).class, (await lake.request({ type: "catalog" })).error.class];
    });
    assert.deepEqual(classes, ["LAKE_CLOSED", "LAKE_CLOSED"]);
  });

  test("is canceled by its signal, in the same worker", async (t) => {
    const { page, worker } = await tabWithLake(t);
    const messages = await page.evaluate(async () => {
      const controller = new AbortController();
      const options = { signal: controller.signal, onEvent: () => controller.abort() };
      const during = await failureOf(lake.sql("yield until canceled", options));
      return [during.message, (await failureOf(lake.sql("hang", options))).message];
    });
    assert.deepEqual(messages, ["Stopped by the engine.", "Canceled before it started."]);
    assert.deepEqual(page.workers(), [worker]);
  });
});

for (const storage of STORAGES) {
  describe(`the worker of a lake in ${storage}`, SUITE, () => {
    /** Runs `crash` in the page, and checks that the next worker has the first one's file and can take its lease. */
    async function surviving(t, crash, argument) {
      const { page, worker } = await tabWithLake(t, storage);
      await page.evaluate(() => lake.putFile("kept", "A"));
      assert.equal(await worker.evaluate(async () => typeof (await host.tryLock("run"))), "function");
      const [successor, outcome] = await Promise.all([page.waitForEvent("worker"), page.evaluate(crash, argument)]);
      assert.equal(await page.evaluate(() => lake.memoryBytes()), 2 ** 20);
      assert.deepEqual(await bytesAt(successor, "kept"), [65]);
      assert.equal(await successor.evaluate(async () => typeof (await host.tryLock("run"))), "function");
      return outcome;
    }

    const trapped = "RuntimeError: unreachable, with 1 MiB of memory in use";
    const causes = {
      panic: "index out of bounds",
      trap: trapped,
      "trap in a task": trapped,
      "trap in a promise": trapped,
    };
    for (const [script, cause] of Object.entries(causes)) {
      test(`restarts after a ${script}`, async (t) => {
        const crash = (text) => Promise.all([failureOf(lake.sql("hang")), lake.request({ type: "sql", text })]);
        const [bystander, { type, error }] = await surviving(t, crash, script);
        assert.deepEqual([bystander.class, type, error.class], ["ENGINE_RESTARTED", "error", "ENGINE_RESTARTED"]);
        assert.equal(error.message, `The engine stopped and was restarted: ${cause}`);
      });
    }

    test("restarts when it does not hear a cancel", async (t) => {
      const classes = await surviving(t, async () => {
        const stuck = failureOf(lake.sql("spin"));
        const canceling = lake.cancel();
        const later = failureOf(lake.sql("hang"));
        await canceling;
        return [(await stuck).class, (await later).class];
      });
      assert.deepEqual(classes, ["CANCELED", "ENGINE_RESTARTED"]);
    });

    test("is tried again by the next call when a restart fails", async (t) => {
      const { page } = await tabWithLake(t, storage);
      await page.context().route("**/mlv_engine.js", (route) => route.fulfill({ status: 404 }));
      const classes = await page.evaluate(async () => [
        (await failureOf(lake.sql("trap"))).class,
        (await failureOf(lake.sql("1"))).class,
      ]);
      assert.deepEqual(classes, ["ENGINE_RESTARTED", "ENGINE_LOAD_FAILED"]);
      await page.context().unrouteAll();
      assert.equal(await page.evaluate(() => lake.sql("1")), 1);
    });
  });
}
