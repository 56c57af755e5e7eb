// The playground and the library on the lake of `mlv serve`.
/* global failureOf, heard, lake */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { lastRows, nativeRows, sqlFailure, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { MLV_BIN, SITE } from "./harness.mjs";
import { button, column, download, drop, listed, node, press, reload, run, seen } from "./person.mjs";
import { shown, tab, visit } from "./person.mjs";

const SLOW_VIEW = `CREATE VIEW numbers AS SELECT id FROM range(3);
  CREATE MATERIALIZED LAKE VIEW slow AS SELECT max(id % 7) AS n FROM numbers;
  CREATE OR REPLACE VIEW numbers AS SELECT id FROM range(9000000000000)`;

const newTab = useSite();
const hosted = useHostedFolder();

/** Serves an empty lake until the test ends. `sql` is another client's. */
async function startServer(t) {
  const lake = mkdtempSync(hosted.path("lake"));
  const child = spawn(MLV_BIN, ["--lake", lake, "serve", "--port", "0", "--site", SITE], {
    env: { ...process.env, MLV_TOKEN: undefined },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  const stop = () => (child.kill(), exited);
  t.after(stop);
  const [url] = await once(createInterface({ input: child.stdout }), "line");
  const [base, token] = url.split("#token=");
  const headers = { authorization: `Bearer ${token}` };
  const sql = async (body) => (await fetch(`${base}api/sql`, { method: "POST", headers, body })).json();
  return { lake, url, base, token, sql, stop };
}

describe("the playground on a server", SUITE, () => {
  async function playground(t) {
    const server = await startServer(t);
    return { server, page: await visit(t, await newTab(t), { url: server.url }) };
  }

  test("keeps the token out of its address and storage, and takes it again after a reload", async (t) => {
    const { server, page } = await playground(t);
    assert.deepEqual(await shown(page, "CREATE TABLE mine AS SELECT 42 AS n; SELECT n FROM mine"), ["42"]);
    assert.equal(page.url(), server.base);
    assert.ok(!(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).includes(server.token));
    assert.deepEqual([await button(page, "Reset").count(), page.workers().length], [0, 0]);

    await reload(page);
    await page.getByLabel("Token").fill("wrong");
    await press(page, "Connect");
    await seen(page, "That is not this server's token");
    await page.getByLabel("Token").fill(server.token);
    await press(page, "Connect");
    await listed(page, "mine").waitFor();

    // Only the fragment differs, so the browser does not load the page again.
    await reload(page);
    await page.goto(server.url);
    await listed(page, "mine").waitFor();
    assert.equal(page.url(), server.base);
  });

  test("follows another client's run, and cancels it from the monitor", async (t) => {
    const { server, page } = await playground(t);
    await server.sql(SLOW_VIEW);
    await node(page, "dbo.slow").waitFor();
    const refreshing = server.sql("REFRESH MATERIALIZED LAKE VIEWS");
    await seen(node(page, "dbo.slow"), "Running");
    await tab(page, "Monitor");
    await page.locator(".runs summary", { hasText: "Running" }).click();
    await press(page, "Cancel run");
    assert.equal((await refreshing).errorCode, "CANCELED");
    await seen(page.locator(".runs"), "Canceled");
  });

  test("uploads a file, downloads a result and the lake, and says when the server has gone", async (t) => {
    const { server, page } = await playground(t);
    await drop(page, "stock.csv", "item,left\nrake,3\n");
    await press(page, "Load it");
    assert.deepEqual(await column(page, 1), ["rake"]);
    const json = await download(page, "JSON", hosted.path());
    assert.deepEqual(JSON.parse(await readFile(json, "utf8")), [{ item: "rake", left: 3 }]);
    for (const lake of [server.lake, await download(page, "Download lake", hosted.path())]) {
      assert.deepEqual(await nativeRows(lake, "SELECT item FROM bronze.stock"), [{ item: "rake" }]);
    }
    await server.stop();
    await run(page, "SELECT 1");
    assert.match(await page.getByRole("alert").textContent(), /SERVER_UNREACHABLE/);
  });
});

describe("Lakehouse.connect", SUITE, () => {
  async function connected(t) {
    const [server, page] = [await startServer(t), await newTab(t)];
    await page.goto(`${server.base}healthz`);
    await page.evaluate(async (token) => {
      const { Lakehouse } = await import("/mlv.js");
      window.heard = [];
      window.lake = await Lakehouse.connect({ url: "/", token, onEvent: (event) => heard.push(event) });
    }, server.token);
    return { server, page };
  }

  test("gives a session with exact values, parameters, files and errors, to the token only", async (t) => {
    const { server, page } = await connected(t);
    await page.evaluate(() => lake.putFile("Files/é.csv", "thé\n"));
    await page.evaluate(() => lake.sql("CREATE TEMPORARY VIEW own AS SELECT _c0 AS item FROM csv.`Files/é.csv`"));
    const rows = await lastRows(page, "SELECT item, 9007199254740993 AS n, :p AS p FROM own", { params: { p: "'" } });
    assert.deepEqual(rows, [{ item: "thé", n: 9007199254740993n, p: "'" }]);
    assert.equal((await server.sql("SELECT * FROM own")).errorCode, "TABLE_OR_VIEW_NOT_FOUND");
    const failure = await sqlFailure(page, "SELECT 1 AS n;\nSELECT nope");
    assert.deepEqual([failure.location.line, failure.resultSets[0].rows], [2, [{ n: 1 }]]);
    const refusal = await page.evaluate(async () =>
      failureOf((await import("/mlv.js")).Lakehouse.connect({ url: "/", token: "wrong" })),
    );
    assert.deepEqual([refusal.name, refusal.class], ["MlvError", "Unauthorized"]);
  });

  test("hears other clients' runs, cancels its own work, and closes", async (t) => {
    const { server, page } = await connected(t);
    await server.sql(SLOW_VIEW);
    await page.waitForFunction(() => heard.some((event) => event.type === "runFinished"));
    const classes = await page.evaluate(async () => {
      const onEvent = (event) => event.type === "viewStarted" && lake.cancel();
      const canceled = await failureOf(lake.sql("REFRESH MATERIALIZED LAKE VIEWS", { onEvent }));
      await lake.close();
      return [canceled.class, (await failureOf(lake.sql("SELECT 1"))).class];
    });
    assert.deepEqual(classes, ["CANCELED", "LAKE_CLOSED"]);
  });
});
