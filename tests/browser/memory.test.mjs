import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lastRows, openLake, sql, sqlFailure, SUITE, useSite } from "./fixture.mjs";

const newTab = useSite();

// 6 GB in all, in few rows, since those fill the memory soonest.
const TEXTS = "(SELECT id, concat(id, repeat('x', 10000)) AS text FROM range(600000))";

describe("a statement that outgrows the engine's memory", SUITE, () => {
  /** Resolves with the query's failure, once the table that it would have replaced is found whole and writable. */
  async function harmlessFailure(t, query) {
    const page = await newTab(t);
    await openLake(page, { storage: "browser" });
    await sql(page, "CREATE TABLE kept AS SELECT id FROM range(2)");
    const failure = await sqlFailure(page, `INSERT OVERWRITE kept ${query}`);
    const rows = await lastRows(page, "INSERT INTO kept VALUES (2); SELECT id FROM kept ORDER BY id");
    assert.deepEqual(rows, [{ id: 0 }, { id: 1 }, { id: 2 }]);
    return failure;
  }

  const counted = {
    "a sort": `SELECT length(lag(text) OVER (ORDER BY text)) FROM ${TEXTS}`,
    "a join": `SELECT a.id FROM ${TEXTS} a JOIN ${TEXTS} b ON a.id = b.id AND a.text <= b.text`,
    "an aggregate": `SELECT min(id) FROM ${TEXTS} GROUP BY text`,
  };
  for (const [work, query] of Object.entries(counted)) {
    test(`in ${work} is refused, and changes nothing`, async (t) => {
      assert.equal((await harmlessFailure(t, query)).class, "MLV_OUT_OF_MEMORY");
    });
  }

  test("in values that the pool does not count ends the worker, says why, and changes nothing", async (t) => {
    const texts = Array.from({ length: 16 }, (_, at) => `repeat(string(id + ${10_000 + at}), 8000)`);
    const failure = await harmlessFailure(t, `SELECT hash(${texts.join(", ")}) FROM range(8192)`);
    assert.equal(failure.class, "ENGINE_RESTARTED");
    assert.match(failure.message, /it ran out of memory/);
  });

  test("in the text of its result is refused", async (t) => {
    const page = await newTab(t);
    await openLake(page, { storage: "memory" });
    // Each row repeats its column's name, so this is 600 MB of text and quick to make.
    const failure = await sqlFailure(page, `SELECT id AS ${"x".repeat(10_000)} FROM range(60000)`);
    assert.equal(failure.class, "MLV_OUT_OF_MEMORY");
    assert.deepEqual(await lastRows(page, "SELECT 1 AS n"), [{ n: 1 }]);
  });
});
