// Tables and lakes on other hosts, and lakes in zips, against the real engine.
/* global failureOf, importFromSite, lake */

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { before, describe, test } from "node:test";
import { lastRows, mlv, nativeRows, openLake, sql, sqlFailure, SUITE, useHostedFolder, useSite } from "./fixture.mjs";

const READABLE_KINDS = ["plain", "no-range", "gzip", "forbidden", "fallback", "cors-on-success", "no-expose"];
const TABLE = "source/Tables/dbo/events";

const newTab = useSite();
const hosted = useHostedFolder();

async function tabWithLake(t, options = { storage: "memory" }) {
  const page = await newTab(t);
  return { page, worker: await openLake(page, options) };
}

async function kill(worker) {
  const die = () => void setTimeout(() => reportError(new Error("killed by the test")), 50);
  await Promise.all([worker.waitForEvent("close"), worker.evaluate(die)]);
}

const summaryOf = (table) => `SELECT count(*) AS n, sum(id) AS total, max(tag) AS tag FROM ${table}`;
let summary;

async function makeSource() {
  // The first file is too large to come with its footer, and the partition value needs escaping twice.
  summary ??= await nativeRows(
    hosted.path("source"),
    `CREATE TABLE events PARTITIONED BY (part) AS SELECT id, md5(string(id)) AS tag, 'a b%' AS part FROM range(40000);
     INSERT INTO events VALUES (-1, 'late', 'c'), (-2, 'deleted', 'c');
     DELETE FROM events WHERE id = -2;
     CREATE MATERIALIZED LAKE VIEW counted AS SELECT count(*) AS n FROM events;
     ${summaryOf("events")}`,
  );
}

describe("a shortcut", SUITE, () => {
  before(makeSource);

  test("reads from each kind of host", async (t) => {
    const { page } = await tabWithLake(t);
    for (const kind of READABLE_KINDS) {
      await t.test(kind, async () => {
        const create = `CREATE OR REPLACE SHORTCUT far TO '${hosted.url(kind, TABLE)}'`;
        assert.deepEqual(await lastRows(page, `${create}; ${summaryOf("far")}`), summary);
      });
    }
    const { schemas } = await page.evaluate(() => lake.request({ type: "catalog" }));
    assert.equal(schemas.find(({ name }) => name === "dbo").tables[0].kind, "shortcut");
  });

  test("sees a new commit, although the host lets browsers cache", async (t) => {
    await mlv(hosted.path("growing"), "sql", "CREATE TABLE t AS SELECT 1 AS id");
    const { page } = await tabWithLake(t);
    await sql(page, `CREATE SHORTCUT far TO '${hosted.url("fallback", "growing/Tables/dbo/t")}'; SELECT * FROM far`);
    await mlv(hosted.path("growing"), "sql", "INSERT INTO t VALUES (2)");
    assert.deepEqual(await lastRows(page, "SELECT id FROM far ORDER BY id"), [{ id: 1 }, { id: 2 }]);
  });

  test("names the header that a host lacks, and does not blame it for a host that is down", async (t) => {
    const { page } = await tabWithLake(t);
    const failureAt = (url) => sqlFailure(page, `CREATE OR REPLACE SHORTCUT far TO '${url}'; SELECT * FROM far`);
    const hidden = await failureAt(hosted.url("no-cors", TABLE));
    assert.match(`${hidden.message} ${hidden.help}`, /Access-Control-Allow-Origin/);
    await page.context().route("**/plain/**", (route) => route.abort("connectionrefused"));
    const down = await failureAt(hosted.url("plain", TABLE));
    assert.match(down.message, /did not answer/);
    assert.doesNotMatch(`${down.message} ${down.help}`, /Access-Control/);
  });

  test("uses a secret, which outlasts the worker but not the page, and is stored nowhere", async (t) => {
    const { page, worker } = await tabWithLake(t, { storage: "browser" });
    const create = `CREATE OR REPLACE SHORTCUT far TO '${hosted.url("signed", TABLE)}' WITH (CREDENTIAL key)`;
    assert.equal((await sqlFailure(page, `${create}; SELECT * FROM far`)).class, "MLV_SECRET_MISSING");
    await page.evaluate((value) => lake.setSecret("key", value), hosted.url("signed", "source?sig=letmein"));
    await sql(page, `${create}; CREATE MATERIALIZED LAKE VIEW near AS ${summaryOf("far")}`);
    assert.deepEqual(await lastRows(page, "SELECT * FROM near"), summary);

    await kill(worker);
    assert.deepEqual(await lastRows(page, summaryOf("far")), summary);

    const stored = await page.evaluate(allStoredText);
    assert.ok(stored.includes(TABLE));
    assert.ok(!stored.includes("letmein"));
    await page.reload();
    await openLake(page, { storage: "browser" });
    assert.equal((await sqlFailure(page, summaryOf("far"))).class, "MLV_SECRET_MISSING");
  });
});

async function allStoredText() {
  const resultOf = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const parts = [JSON.stringify([localStorage, sessionStorage])];
  for (const { name } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      for (const value of await resultOf(database.transaction(store).objectStore(store).getAll())) {
        parts.push(value instanceof Blob || value instanceof Uint8Array ? value : JSON.stringify(value));
      }
    }
    database.close();
  }
  return new Blob(parts).text();
}

describe("a published lake", SUITE, () => {
  before(async () => {
    await makeSource();
    await mlv(hosted.path("source"), "publish", hosted.path("site"));
  });

  test("opens from its address, and keeps changes in memory, over a restart too", async (t) => {
    const { page, worker } = await tabWithLake(t, { storage: "memory", url: hosted.url("forbidden", "site") });
    assert.deepEqual(await lastRows(page, summaryOf("events")), summary);
    await sql(page, "DELETE FROM events WHERE id >= 10; REFRESH MATERIALIZED LAKE VIEWS; DROP TABLE events");

    await kill(worker);
    assert.deepEqual(await lastRows(page, "SELECT n FROM counted"), [{ n: 11 }]);
    assert.equal((await sqlFailure(page, "SELECT * FROM events")).class, "TABLE_OR_VIEW_NOT_FOUND");
  });

  test("is refused for a stored lake, and where there is none", async (t) => {
    const page = await newTab(t);
    const openFailure = (options) =>
      page.evaluate(async (options) => failureOf((await importFromSite("mlv.js")).Lakehouse.open(options)), options);
    assert.equal((await openFailure({ storage: "browser", url: hosted.url("plain", "site") })).name, "TypeError");
    assert.match((await openFailure({ storage: "memory", url: hosted.url("plain", "nowhere") })).message, /nowhere/);
  });
});

describe("a zip", SUITE, () => {
  async function tabWithShop(t) {
    const { page } = await tabWithLake(t, { storage: "memory", name: "shop" });
    await page.evaluate(() => lake.putFile("Files/raw.csv", "7\n"));
    await sql(
      page,
      `CREATE TABLE t AS SELECT id FROM range(5);
       DELETE FROM t WHERE id = 4;
       CREATE MATERIALIZED LAKE VIEW total AS SELECT sum(id) AS n FROM t`,
    );
    return page;
  }

  test("carries a lake, with its name, files and history, into an empty one only", async (t) => {
    const page = await tabWithShop(t);
    const { imported, again } = await page.evaluate(async () => {
      const zip = await lake.exportZip();
      window.lake = await (await importFromSite("mlv.js")).Lakehouse.open({ storage: "browser" });
      return { imported: await lake.importZip(new Blob([zip])), again: await failureOf(lake.importZip(zip)) };
    });
    assert.deepEqual([imported.isLake, again.class], [true, "MLV_LAKE_NOT_EMPTY"]);
    assert.deepEqual(await lastRows(page, "SELECT n FROM shop.dbo.total"), [{ n: 6 }]);
    assert.deepEqual(await lastRows(page, "SELECT count(*) AS n FROM t VERSION AS OF 0"), [{ n: 5 }]);
    assert.deepEqual(await lastRows(page, "SELECT * FROM csv.`Files/raw.csv`"), [{ _c0: "7" }]);
    const refresh = "INSERT INTO t VALUES (10); REFRESH MATERIALIZED LAKE VIEWS; SELECT n FROM total";
    assert.deepEqual(await lastRows(page, refresh), [{ n: 16 }]);
  });

  test("opens with the command, and holds raw files only if it is not for publishing", async (t) => {
    const page = await tabWithShop(t);
    for (const published of [false, true]) {
      const bytes = await page.evaluate(async (published) => [...(await lake.exportZip({ published }))], published);
      const path = hosted.path(`published-${published}.zip`);
      await writeFile(path, Buffer.from(bytes));
      assert.deepEqual(await nativeRows(path, "SELECT n, (SELECT count(*) FROM t) AS m FROM total"), [{ n: 6, m: 4 }]);
      assert.equal(Buffer.from(bytes).includes("Files/raw.csv"), !published);
    }
  });

  test("is refused if it is damaged, or asked for as a response", async (t) => {
    const page = await tabWithShop(t);
    const [cut, response] = await page.evaluate(async () => [
      await failureOf(lake.importZip((await lake.exportZip()).subarray(0, 500), "cut.zip")),
      await lake.request({ type: "export", published: false }),
    ]);
    assert.match(cut.message, /zip/i);
    assert.match(response.error.help, /exportZip/);
    assert.deepEqual(await lastRows(page, "SELECT n FROM total"), [{ n: 6 }]);
  });
});
