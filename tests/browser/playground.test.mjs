// The playground, used as a person uses it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { before, describe, test } from "node:test";
import { mlv, nativeRows, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { button, column, download, drop, listed, node, pick, press, run, settled, shown } from "./person.mjs";
import { tab, type, visit } from "./person.mjs";

const newTab = useSite();
const hosted = useHostedFolder();

const playground = async (t, options) => visit(t, await newTab(t), options);

describe("the playground", SUITE, () => {
  test("opens on the shop, with its gold rows and what silver dropped", async (t) => {
    const page = await playground(t);
    assert.equal(await page.locator(".node").count(), 4);
    assert.equal((await column(page, 1)).length, 14);
    assert.match(await node(page, "silver.sales").textContent(), /Completed.*5 dropped/);
    await node(page, "silver.sales").click();
    await press(page, "Dropped rows");
    assert.deepEqual((await column(page, 1)).sort(), ["1017", "1040", "1064", "1088", "1099"]);
    assert.match(await page.locator(".sql pre").textContent(), /dropped_rows\('silver.sales'\)/);
  });

  test("shows a table that is clicked while the page is still opening", async (t) => {
    const page = await playground(t);
    await page.addInitScript(() => {
      const watcher = new MutationObserver(() => {
        const row = document.querySelector('[aria-busy="true"] .explorer .row[title*="bronze.customers"]');
        if (row) watcher.disconnect();
        row?.click();
      });
      watcher.observe(document, { childList: true, subtree: true });
    });
    await page.reload();
    await page.locator(".grid td").first().waitFor();
    assert.match(await page.locator(".sql pre").textContent(), /FROM bronze.customers/);
  });

  test("shows staleness, then a failure and the view that it skips, in the graph and the history", async (t) => {
    const page = await playground(t);
    await run(page, "INSERT INTO bronze.orders (order_id, customer_id, quantity) VALUES (NULL, 1, 1)");
    assert.match(await node(page, "gold.revenue_by_day").textContent(), /Stale/);
    await press(page, "Refresh all");
    assert.match(await page.getByRole("alert").textContent(), /MLV_CONSTRAINT_NOT_MET.*has_id/);
    assert.match(await node(page, "silver.sales").textContent(), /Failed/);
    assert.match(await node(page, "gold.revenue_by_day").textContent(), /Skipped/);
    assert.equal(await page.locator(".node .view").count(), 2);
    await tab(page, "Monitor");
    await page.locator(".runs summary").first().click();
    await page.locator(".runs details[open]", { hasText: /Failed.*silver.sales failed/ }).waitFor();
  });

  test("says how a stale view will be refreshed, here and in Fabric, and then what it read", async (t) => {
    const page = await playground(t);
    const details = () => page.getByLabel("Details").textContent();
    await run(page, "SET mlv.refreshPolicy = incremental; DELETE FROM bronze.orders WHERE order_id = 1001");
    await node(page, "silver.sales").click();
    assert.match(await details(), /Next refresh: incremental\. bronze.orders changed.*In Fabric: full\. /);
    await press(page, "Refresh all");
    assert.match(await details(), /Completed incrementally .* It read [\d,]+ rows/);
    assert.doesNotMatch(await details(), /Next refresh/);
  });

  test("shows a running view live, and stops it", async (t) => {
    const page = await playground(t);
    await run(
      page,
      `CREATE VIEW numbers AS SELECT id FROM range(3);
       CREATE MATERIALIZED LAKE VIEW slow AS SELECT max(id % 7) AS n FROM numbers;
       CREATE OR REPLACE VIEW numbers AS SELECT id FROM range(9000000000000)`,
    );
    await button(page, "Refresh all").click();
    await node(page, "dbo.slow").getByText("Running").waitFor();
    await press(page, "Stop");
    assert.match(await node(page, "dbo.slow").textContent(), /Canceled.*1 row/);
  });

  test("underlines an error, also in a selection", async (t) => {
    const page = await playground(t);
    await type(page, "SELECT 1 / nope;\nSELECT '😀', prodcut FROM bronze.orders");
    await page.keyboard.press("Shift+Home");
    await page.keyboard.press("ControlOrMeta+Enter");
    assert.match(await page.getByRole("alert").textContent(), /line 2, column 13.*`product`/);
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "prodcut");
  });

  test("pages through a long result, and shows markup as text", async (t) => {
    const page = await playground(t);
    await run(page, "SELECT id, '<img src=x>' AS markup FROM range(450) ORDER BY id");
    assert.equal((await column(page, 2))[0], "<img src=x>");
    await button(page, "Next").click();
    await page.getByText("201 to 400 of 450 rows").waitFor();
    assert.equal((await column(page, 1))[0], "200");
  });

  test("downloads every row of a result, not only the page", async (t) => {
    const page = await playground(t);
    await run(page, "SELECT id FROM range(450) ORDER BY id");
    const ids = Array.from({ length: 450 }, (_, id) => id);
    const csv = await readFile(await download(page, "CSV", hosted.path()), "utf8");
    assert.equal(csv, `\ufeff"id"\r\n${ids.join("\r\n")}\r\n`);
  });

  test("loads a dropped file, and never overwrites one", async (t) => {
    const page = await playground(t);
    await drop(page, "Stock's list.csv", "item;left\nrake;3\n");
    await press(page, "Load it");
    assert.deepEqual([await column(page, 1), await column(page, 2)], [["rake"], ["3"]]);
    await drop(page, "Stock's list.csv", "item;left\nhoe;1\n");
    assert.match(await page.locator(".offer").textContent(), /list_2\.csv/);
  });

  test("edits a view's definition from the graph", async (t) => {
    const page = await playground(t);
    await type(page, "SELECT 1");
    await node(page, "gold.revenue_by_day").click();
    await button(page, "Edit").click();
    await page.locator(".cm-content").getByText("revenue_by_day").waitFor();
    await press(page, "Run");
    assert.match(await page.locator(".log").textContent(), /Replaced materialized lake view gold.revenue_by_day/);
  });

  test("keeps the script and the lake over a reload, until a reset", async (t) => {
    const page = await playground(t);
    await run(page, "DROP SCHEMA gold CASCADE; CREATE TABLE mine AS SELECT 42 AS n");
    await page.reload();
    await settled(page);
    assert.match(await page.getByLabel("SQL editor").textContent(), /CREATE TABLE mine/);
    assert.equal(await node(page, "gold.revenue_by_day").count(), 0);
    await listed(page, "mine").click();
    await settled(page);
    assert.deepEqual(await column(page, 1), ["42"]);
    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Reset");
    assert.equal(await listed(page, "mine").count(), 0);
    assert.equal(await node(page, "gold.revenue_by_day").count(), 1);
  });

  test("works in memory, and says so, where the page may store nothing", async (t) => {
    const page = await playground(t, {
      prepare: (page) => page.addInitScript(() => Object.defineProperty(window, "isSecureContext", { value: false })),
    });
    await page.getByText("This browser gives no storage").waitFor();
    assert.equal((await column(page, 1)).length, 14);
  });
});

describe("the playground and other lakes", SUITE, () => {
  before(async () => {
    await mlv(
      hosted.path("garden"),
      "sql",
      `CREATE TABLE seeds AS SELECT id FROM range(3);
       CREATE MATERIALIZED LAKE VIEW sown AS SELECT count(*) AS n FROM seeds`,
    );
    await mlv(hosted.path("garden"), "publish", hosted.path("site"));
  });

  test("opens a published lake from ?lake=, and leaves the stored one alone", async (t) => {
    const page = await playground(t, { query: `?lake=${encodeURIComponent(hosted.url("plain", "site"))}` });
    assert.equal(await page.locator(".node").count(), 2);
    assert.equal(await page.getByRole("button", { name: "Reset" }).count(), 0);
    await run(page, "INSERT INTO seeds VALUES (3)");
    await press(page, "Refresh all");
    assert.deepEqual(await shown(page, "SELECT n FROM sown"), ["4"]);

    await page.goto(new URL("./", page.url()).href);
    await settled(page);
    assert.deepEqual([await node(page, "silver.sales").count(), await listed(page, "seeds").count()], [1, 0]);
  });

  test("says why a published lake does not open", async (t) => {
    const page = await playground(t, { query: `?lake=${encodeURIComponent(hosted.url("no-cors", "site"))}` });
    assert.match(await page.getByRole("alert").textContent(), /Access-Control-Allow-Origin/);
  });

  test("downloads its lake, whole or for publishing, and is replaced by the zip only if the user agrees", async (t) => {
    const page = await playground(t);
    const zips = [await download(page, "Download lake", hosted.path()), await download(page, "Publish", hosted.path())];
    assert.deepEqual(zips, [hosted.path("lake.zip"), hosted.path("site.zip")]);
    for (const zip of zips) {
      assert.deepEqual(await nativeRows(zip, "SELECT count(*) AS n FROM gold.revenue_by_day"), [{ n: 14 }]);
    }

    await run(page, "DROP SCHEMA gold CASCADE; CREATE TABLE mine AS SELECT 42 AS n");
    await Promise.all([page.waitForEvent("dialog").then((ask) => ask.dismiss()), pick(page, "Add files", zips[0])]);
    await settled(page);
    assert.deepEqual(await shown(page, "SELECT n FROM mine"), ["42"]);

    page.once("dialog", (dialog) => dialog.accept());
    await pick(page, "Add files", zips[0]);
    await node(page, "gold.revenue_by_day").waitFor();
    await settled(page);
    assert.equal(await listed(page, "mine").count(), 0);
    assert.deepEqual(await shown(page, "SELECT count(*) FROM gold.revenue_by_day"), ["14"]);
  });

  test("adds a folder's Delta table, and is replaced by a folder's lake", async (t) => {
    const page = await playground(t);
    await pick(page, "Add folder", hosted.path("garden/Tables/dbo/seeds"));
    await listed(page, "seeds").waitFor();
    await settled(page);
    assert.deepEqual(await shown(page, "SELECT count(*) FROM dbo.seeds"), ["3"]);
    assert.equal(await node(page, "silver.sales").count(), 1);

    page.once("dialog", (dialog) => dialog.accept());
    await pick(page, "Add folder", hosted.path("garden"));
    await node(page, "dbo.sown").waitFor();
    await page.reload();
    await settled(page);
    assert.equal(await node(page, "silver.sales").count(), 0);
    assert.deepEqual(await shown(page, "SELECT n FROM garden.dbo.sown"), ["3"]);
  });

  test("asks for a missing secret, and stores it nowhere", async (t) => {
    const page = await playground(t);
    const url = hosted.url("signed", "garden/Tables/dbo/seeds");
    const script = `CREATE OR REPLACE SHORTCUT far TO '${url}' WITH (CREDENTIAL key); SELECT count(*) FROM far`;
    await run(page, script);
    assert.match(await page.getByRole("alert").textContent(), /MLV_SECRET_MISSING/);
    await page.getByLabel("Secret").fill(hosted.url("signed", "garden?sig=letmein"));
    await press(page, "Use");
    assert.deepEqual(await shown(page, script), ["3"]);
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /letmein/);
  });
});
