// What becomes of a stored lake when tabs race, close or run out of room.
/* global committed, lake */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { lastRows, openLake, secondTab, sql, sqlFailure, SUITE, useSite } from "./fixture.mjs";

const CLOSINGS = Number(process.env.MLV_TAB_CLOSINGS ?? 4);
const ROWS = 600;
// Partitions give a statement several files to write, and so a middle to be stopped in.
const CREATE = `CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')
  AS SELECT id, id % 6 AS part, 0 AS n FROM range(${ROWS})`;

const newTab = useSite();

async function withLake(page, clock = "real") {
  await openLake(page, { storage: "browser", clock });
  return page;
}

describe("two tabs", SUITE, () => {
  test("lose no commit when they insert into and update one table", async (t) => {
    const first = await withLake(await newTab(t));
    await sql(first, "CREATE TABLE t AS SELECT -1 AS id, 0 AS n");
    const tabs = [first, await withLake(await secondTab(first))];
    const step = (id) => `INSERT INTO t VALUES (${id}, 0); UPDATE t SET n = n + 1 WHERE id = -1`;
    const script = (start) => Array.from({ length: 12 }, (_, at) => step(start + at)).join(";");
    await Promise.all(tabs.map((tab, at) => sql(tab, script(at * 12))));
    const totals = `SELECT count(*) AS rows, count(DISTINCT id) AS ids, sum(n) AS updates,
      (SELECT max(version) FROM (DESCRIBE HISTORY t)) AS version FROM t`;
    for (const tab of tabs) {
      assert.deepEqual(await lastRows(tab, totals), [{ rows: 25, ids: 25, updates: 24, version: 48 }]);
    }
  });

  test("fire each due schedule once between them", async (t) => {
    const first = await withLake(await newTab(t));
    await sql(first, "CREATE TABLE fired (id INT)");
    const tabs = [first, await withLake(await secondTab(first))];
    const [ids, due] = [[0, 1, 2, 3], Date.now() + 4000];
    const starts = new Date(due).toISOString().slice(0, 19);
    const create = (id) => `CREATE SCHEDULE s${id} EVERY 1 HOUR STARTS '${starts}' AS INSERT INTO fired VALUES (${id})`;
    await sql(first, ids.map(create).join(";"));
    await sleep(due - Date.now());
    await Promise.all([...tabs, ...tabs].map((tab) => sql(tab, "RUN DUE SCHEDULES; RUN DUE SCHEDULES")));
    assert.deepEqual(
      await lastRows(first, "SELECT id FROM fired ORDER BY id"),
      ids.map((id) => ({ id })),
    );
    assert.deepEqual(await lastRows(first, "SELECT status, count(*) AS n FROM sys.runs GROUP BY status"), [
      { status: "Completed", n: ids.length },
    ]);
  });

  test("lose no write to a simulated lake while its clock advances", async (t) => {
    const first = await withLake(await newTab(t), "simulated");
    await sql(first, "CREATE TABLE t (who STRING)");
    await sql(first, "CREATE SCHEDULE s EVERY 1 HOUR AS INSERT INTO t VALUES ('schedule')");
    const tabs = [first, await withLake(await secondTab(first))];
    await Promise.all([
      sql(tabs[0], "ADVANCE CLOCK BY INTERVAL 12 HOURS;".repeat(4)),
      sql(tabs[1], `${"INSERT INTO t VALUES ('person');".repeat(5)} ADVANCE CLOCK BY INTERVAL 1 HOUR;`.repeat(2)),
    ]);
    for (const tab of tabs) {
      assert.deepEqual(await lastRows(tab, "SELECT who, count(*) AS n FROM t GROUP BY who ORDER BY who"), [
        { who: "person", n: 10 },
        { who: "schedule", n: 50 },
      ]);
    }
  });
});

/** Runs statements round and round in a new tab, and closes it at a random moment. Resolves with how many ended. */
async function closeDuring(t, page, statements) {
  const victim = await withLake(await secondTab(page));
  let ended = 0;
  await victim.exposeFunction("committed", () => ended++);
  const roundMs = await victim.evaluate(async (statements) => {
    async function round() {
      for (const text of statements) await lake.sql(text).then(() => committed());
    }
    await round();
    const start = performance.now();
    await round();
    void (async () => {
      for (;;) await round();
    })();
    return performance.now() - start;
  }, statements);
  const delay = Math.random() * roundMs;
  t.diagnostic(`closed ${Math.round(delay)} ms into a round of ${Math.round(roundMs)} ms`);
  await sleep(delay);
  await victim.close();
  // The worker outlives its tab for a moment, and holds a lock of its own until it ends.
  while ((await page.evaluate(async () => (await navigator.locks.query()).held.length)) > 1) await sleep(20);
  return ended;
}

describe("a closed tab", SUITE, () => {
  // Each adds 1 to every `n`. The MERGE also moves the range of ids up by one.
  const changes = {
    UPDATE: { shift: 0, text: "UPDATE t SET n = n + 1" },
    MERGE: {
      shift: 1,
      text: `MERGE INTO t USING (SELECT id + 1 AS id, (id + 1) % 6 AS part, n + 1 AS n FROM t) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE`,
    },
  };
  for (const [name, { shift, text }] of Object.entries(changes)) {
    test(`leaves its ${name} wholly done or not done`, async (t) => {
      const page = await withLake(await newTab(t));
      await sql(page, CREATE);
      let before = 0;
      for (let closing = 0; closing < CLOSINGS; closing++) {
        const ended = await closeDuring(t, page, [text]);
        const [{ version }] = await lastRows(page, "DESCRIBE HISTORY t LIMIT 1");
        assert.ok([ended, ended + 1].includes(version - before), `${version - before} commits for ${ended} statements`);
        assert.deepEqual(await lastRows(page, "SELECT n, count(*) AS rows, min(id) AS first FROM t GROUP BY n"), [
          { n: version, rows: ROWS, first: version * shift },
        ]);
        before = version;
      }
    });
  }

  test("leaves a table that it was renaming whole, under one name", async (t) => {
    const page = await withLake(await newTab(t));
    await sql(page, CREATE);
    for (let closing = 0; closing < CLOSINGS; closing++) {
      await closeDuring(t, page, ["ALTER TABLE t RENAME TO u", "ALTER TABLE u RENAME TO t"]);
      const names = (await lastRows(page, "SHOW TABLES")).map(({ tableName }) => tableName);
      assert.match(names.join(), /^[tu]$/);
      assert.deepEqual(await lastRows(page, `SELECT count(DISTINCT id) AS n FROM ${names[0]}`), [{ n: ROWS }]);
      if (names[0] === "u") await sql(page, "ALTER TABLE u RENAME TO t");
    }
  });
});

describe("a full quota", SUITE, () => {
  test("fails a statement, leaves the table as it was, and leaves room for a smaller one", async (t) => {
    const page = await newTab(t);
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Storage.overrideQuotaForOrigin", { origin: new URL(page.url()).origin, quotaSize: 1_000_000 });
    await sql(await withLake(page), "CREATE TABLE t AS SELECT id, 'old' AS tag FROM range(60000)");
    const state = "SELECT tag, count(*) AS n FROM t GROUP BY tag ORDER BY tag";
    const large = "SELECT id, sha2(string(id), 256) AS tag FROM range(60000)";
    for (const text of [
      `INSERT INTO t ${large}`,
      `INSERT OVERWRITE t ${large}`,
      "UPDATE t SET tag = sha2(string(id), 256)",
      `MERGE INTO t USING (${large}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *`,
    ]) {
      const failure = await sqlFailure(page, text);
      assert.equal(failure.class, "STORAGE_ERROR", failure.message);
      assert.match(failure.message, /browser storage is full/);
      assert.deepEqual(await lastRows(page, state), [{ tag: "old", n: 60000 }]);
    }
    await page.reload();
    assert.deepEqual(await lastRows(await withLake(page), `INSERT INTO t VALUES (-1, 'new'); ${state}`), [
      { tag: "new", n: 1 },
      { tag: "old", n: 60000 },
    ]);
  });
});
