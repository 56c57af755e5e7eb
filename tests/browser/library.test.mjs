// The public API, against the real engine.
/* global failureOf, importFromSite, lake */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lastRows, openLake, secondTab, sql, STORAGES, SUITE, useSite } from "./fixture.mjs";

const ENDLESS_QUERY = "SELECT sum((a.id + b.id) % 7) FROM range(3000000) a CROSS JOIN range(3000000) b";

const newTab = useSite();

async function tabWithLake(t, storage = "memory") {
  const page = await newTab(t);
  return { page, worker: await openLake(page, { storage }) };
}

describe("sql", SUITE, () => {
  test("returns the document, having asked nothing of another origin", async (t) => {
    const page = await newTab(t);
    const origins = new Set();
    page.context().on("request", (request) => origins.add(new URL(request.url()).origin));
    await openLake(page, { storage: "memory" });
    assert.deepEqual(await sql(page, "SELECT count(*) AS n FROM range(3)"), {
      resultSetCount: 1,
      resultSets: [{ columns: [{ name: "n", type: "bigint" }], rowCount: 1, rows: [{ n: 3 }] }],
    });
    assert.deepEqual([...origins], [new URL(page.url()).origin]);
  });

  test("loses no digit", async (t) => {
    const { page } = await tabWithLake(t);
    const text = `SELECT 9007199254740993 AS big, 12345678901234567890.12 AS wide, 12.50 AS price,
      CAST('1e20' AS DOUBLE) AS huge, true AS yes, CAST(NULL AS INT) AS nothing`;
    assert.deepEqual(await lastRows(page, text), [
      { big: 9007199254740993n, wide: "12345678901234567890.12", price: 12.5, huge: 1e20, yes: true, nothing: null },
    ]);
  });

  test("binds parameters as text", async (t) => {
    const { page } = await tabWithLake(t);
    const who = "O'Neil; -- 😀";
    assert.deepEqual(await lastRows(page, "SELECT :who AS who", { params: { who } }), [{ who }]);
  });

  test("rejects with the error's place and the rows before it", async (t) => {
    const { page } = await tabWithLake(t);
    const failure = await page.evaluate(() => failureOf(lake.sql("SELECT '😀' AS face;\nSELECT * FROM nope")));
    assert.deepEqual([failure.name, failure.class], ["MlvError", "TABLE_OR_VIEW_NOT_FOUND"]);
    assert.deepEqual(failure.location, { line: 2, column: 15, from: 35, to: 39 });
    assert.deepEqual(
      failure.resultSets.map((set) => set.rows),
      [[{ face: "😀" }]],
    );
  });
});

describe("the engine", SUITE, () => {
  test("answers raw requests, with events", async (t) => {
    const { page } = await tabWithLake(t);
    const { response, events } = await page.evaluate(async () => {
      const events = [];
      const onEvent = (event) => events.push(event);
      return { response: await lake.request({ type: "sql", text: "SELECT 1 AS n" }, { onEvent }), events };
    });
    assert.deepEqual(response.statements[0].result.rows, [["1"]]);
    assert.deepEqual([events[0].type, events[0].index, events[0].total], ["statementStarted", 0, 1]);
    assert.equal(JSON.parse(await page.evaluate(() => lake.requestJson("not JSON"))).type, "error");
  });

  test("fails to open, and says why, when its wasm is missing", async (t) => {
    const page = await newTab(t);
    await page.context().route("**/*.wasm", (route) => route.fulfill({ status: 404 }));
    const failure = await page.evaluate(async () => {
      const { Lakehouse } = await importFromSite("mlv.js");
      return failureOf(Lakehouse.open({ storage: "memory" }));
    });
    assert.equal(failure.class, "ENGINE_LOAD_FAILED");
  });
});

for (const storage of STORAGES) {
  describe(`a lake in ${storage}`, SUITE, () => {
    test("loads each file that it is given once", async (t) => {
      const { page } = await tabWithLake(t, storage);
      const copy = "COPY INTO orders FROM 'Files/orders/' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')";
      await page.evaluate(() => lake.putFile("Files/orders/1.csv", "id,item\n1,thé\n"));
      await sql(page, `CREATE TABLE orders (id INT, item STRING); ${copy}`);
      await page.evaluate(() => lake.putFile("Files/orders/2.csv", new Blob(["id,item\n2,jam\n"])));
      assert.deepEqual(await lastRows(page, `${copy}; SELECT * FROM orders ORDER BY id`), [
        { id: 1, item: "thé" },
        { id: 2, item: "jam" },
      ]);
    });

    test("cancels a long query and carries on", async (t) => {
      const { page } = await tabWithLake(t, storage);
      await sql(page, "CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1)");
      const failure = await page.evaluate(
        (text) => failureOf(lake.sql(text, { onEvent: () => lake.cancel() })),
        ENDLESS_QUERY,
      );
      assert.equal(failure.class, "CANCELED");
      assert.deepEqual(await lastRows(page, "SELECT id FROM t ORDER BY id"), [{ id: 1 }]);
    });

    test("keeps committed work when the worker dies in a write", async (t) => {
      const { page, worker } = await tabWithLake(t, storage);
      await sql(page, "CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1)");
      await worker.evaluate(dieWhenSecondStatementStarts);
      const text = `INSERT INTO t VALUES (2); INSERT INTO t ${ENDLESS_QUERY}`;
      const failure = await page.evaluate((text) => failureOf(lake.sql(text)), text);
      assert.equal(failure.class, "ENGINE_RESTARTED");
      assert.match(failure.message, /killed by the test/);
      const rows = await lastRows(page, "INSERT INTO t VALUES (3); SELECT id FROM t ORDER BY id");
      assert.deepEqual(rows, [{ id: 1 }, { id: 2 }, { id: 3 }]);
    });
  });
}

function dieWhenSecondStatementStarts() {
  const post = MessagePort.prototype.postMessage;
  let started = 0;
  MessagePort.prototype.postMessage = function (message, transfers) {
    post.call(this, message, transfers);
    const texts = (message?.argumentList ?? []).map(({ value }) => value).filter((value) => typeof value === "string");
    if (texts.join().includes('"statementStarted"') && ++started === 2) reportError(new Error("killed by the test"));
  };
}

describe("a stored lake", SUITE, () => {
  test("outlasts a reload, until it is deleted", async (t) => {
    const { page } = await tabWithLake(t, "browser");
    await sql(page, "CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1)");
    await page.reload();
    await openLake(page, { storage: "browser" });
    assert.deepEqual(await lastRows(page, "SELECT id FROM t ORDER BY id"), [{ id: 1 }]);

    await page.evaluate(async () => {
      await lake.close();
      await (await importFromSite("mlv.js")).Lakehouse.delete("lake");
    });
    await openLake(page, { storage: "browser" });
    const failure = await page.evaluate(() => failureOf(lake.sql("SELECT id FROM t ORDER BY id")));
    assert.equal(failure.class, "TABLE_OR_VIEW_NOT_FOUND");
  });

  test("loses nothing when two tabs insert at once", async (t) => {
    const { page } = await tabWithLake(t, "browser");
    await sql(page, "CREATE TABLE t (id BIGINT)");
    const other = await secondTab(page);
    await openLake(other, { storage: "browser" });

    const ids = Array.from({ length: 30 }, (_, id) => id);
    const inserts = (some) => some.map((id) => `INSERT INTO t VALUES (${id})`).join(";");
    await Promise.all([sql(page, inserts(ids.slice(0, 15))), sql(other, inserts(ids.slice(15)))]);
    for (const tab of [page, other]) {
      assert.deepEqual(
        await lastRows(tab, "SELECT id FROM t ORDER BY id"),
        ids.map((id) => ({ id })),
      );
    }
  });
});
