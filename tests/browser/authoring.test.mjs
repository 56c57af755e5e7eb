// Writing SQL in the playground, and looking at what it gives.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";
import { SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { button, column, download, drop, node, press, reload, run, script, seen, settled } from "./person.mjs";
import { shown, tab, type, visit } from "./person.mjs";

const newTab = useSite();
const hosted = useHostedFolder();
const playground = async (t) => visit(t, await newTab(t));

describe("authoring", SUITE, () => {
  test("completes a function with its signature, and underlines an error before any run", async (t) => {
    const page = await playground(t);
    await type(page, "SELECT prodcut FROM bronze.orders");
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "prodcut");
    await type(page, "SELECT ");
    await page.keyboard.type("date_forma");
    assert.match(await page.getByRole("option", { name: "date_format" }).textContent(), /\(.+, .+\)/);
  });

  test("counts and shows the rows that a constraint would drop or fail on, while it is typed", async (t) => {
    const page = await playground(t);
    const trial = page.getByLabel("What the constraints would do");
    const view = (ending) =>
      `CREATE MATERIALIZED LAKE VIEW v (CONSTRAINT small CHECK (id < 7)${ending}) AS SELECT id FROM range(10)`;
    await type(page, view(" ON MISMATCH DROP"));
    await page.getByText("CHECK", { exact: true }).click();
    await seen(trial, /7 pass 3 dropped 0 fail/);
    assert.deepEqual(await trial.locator("td:first-child").allTextContents(), ["7", "8", "9"]);
    await type(page, view(""));
    await page.getByText("CHECK", { exact: true }).click();
    await seen(trial, /7 pass 0 dropped 3 fail/);
    assert.equal(await node(page, "dbo.v").count(), 0);
  });

  test("runs the statement at the cursor, formats, and keeps tabs and history over a reload", async (t) => {
    const page = await playground(t);
    await button(page, "New script").click();
    await type(page, "SELECT nope;\nSELECT   1+1   AS two");
    await page.keyboard.press("Shift+Enter");
    await settled(page);
    assert.deepEqual(await column(page, 1), ["2"]);
    await page.keyboard.press("Shift+Alt+F");
    await seen(page.getByLabel("SQL editor"), /^SELECT 1\+1 AS two$/);

    await reload(page);
    assert.match(await script(page), /SELECT 1\+1 AS two/);
    await page.getByRole("tablist", { name: "Scripts" }).getByRole("tab").first().click();
    assert.match(await script(page), /silver\.sales/);
    await button(page, "History").click();
    await button(page.getByRole("dialog"), "Open").click();
    assert.equal(await script(page), "SELECT   1+1   AS two");
  });

  test("sorts, pages and profiles all of a million rows, and charts a page", async (t) => {
    const page = await playground(t);
    await run(page, "SELECT id, nullif(id % 4, 0) AS quarter FROM range(1000000)");
    const first = (text) => page.locator(".grid td").first().getByText(text, { exact: true }).waitFor();
    await page.locator(".grid th button").first().dblclick();
    await first("999999");
    await button(page, "Last").click();
    await first("199");
    await button(page, "Profile").click();
    await seen(page.getByRole("figure", { name: "quarter" }), "3 distinct, 250,000 NULL");
    await button(page, "Chart").click();
    await page.locator(".grid svg").waitFor();

    await run(page, "SELECT date_add(DATE '2026-03-01', int(id)) AS day FROM range(14)");
    await button(page, "Profile").click();
    await seen(page, "14 distinct");
    const bins = await page.locator(".columns-of-bars > div").evaluateAll((all) => all.map((bin) => bin.title));
    assert.deepEqual(bins, Array(14).fill("1 row"));
  });

  test("says what a drop or a replace would break, and waits to be told to go on", async (t) => {
    const page = await playground(t);
    await run(page, "CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.sales AS SELECT 1 AS other");
    assert.match(await page.getByRole("alert").textContent(), /gold\.revenue_by_day/);
    await run(page, "DROP TABLE bronze.customers");
    assert.match(await page.getByRole("alert").textContent(), /silver\.sales/);
    assert.match(await node(page, "bronze.customers").textContent(), /9 rows/);
    await press(page, "Run anyway");
    assert.match(await node(page, "bronze.customers").textContent(), /Missing/);
  });

  test("opens a dropped notebook, names its Python cell, and exports the views as one", async (t) => {
    const page = await playground(t);
    const cell = (source) => ({ cell_type: "code", metadata: {}, source });
    const cells = [cell("print(1)"), cell("%%sql\nCREATE MATERIALIZED LAKE VIEW seven AS SELECT 7 AS n")];
    await drop(page, "views.ipynb", JSON.stringify({ nbformat: 4, metadata: {}, cells }));
    assert.match(await page.getByLabel("Messages").textContent(), /python cell is skipped/);
    await press(page, "Run");
    assert.deepEqual(await shown(page, "SELECT n FROM seven"), ["7"]);
    const notebook = await readFile(await download(page, "Export for Fabric", hosted.path()), "utf8");
    assert.match(JSON.stringify(JSON.parse(notebook).cells), /silver\.sales.*gold\.revenue_by_day/);
    assert.match(await download(page, "Export for Spark", hosted.path()), /\.zip$/);
  });

  test("shows markup in names, cells, comments, errors and history as text", async (t) => {
    const page = await playground(t);
    const markup = "<img src=x onerror=alert(1)>";
    await run(
      page,
      `CREATE MATERIALIZED LAKE VIEW \`marked\` (CONSTRAINT \`${markup}\` CHECK (n > 1) ON MISMATCH DROP)
       COMMENT '${markup}' AS SELECT id AS n, '${markup}' AS \`${markup}\` FROM range(3);
       SELECT * FROM marked; SELECT raise_error('${markup}')`,
    );
    await seen(page.getByRole("alert"), markup);
    await seen(page.locator(".grid th"), markup);
    await button(page, "Profile").click();
    await seen(page.locator(".profiles .histogram"), "<img");
    await node(page, "dbo.marked").click();
    await seen(page.getByLabel("Details"), `broke ${markup}`);
    await button(page, "History").click();
    await seen(page.getByRole("dialog"), markup);
    assert.equal(await page.locator('img[src="x"]').count(), 0);
  });
});

describe("the graph", SUITE, () => {
  test("finds, focuses, collapses, zooms and exports", async (t) => {
    const page = await playground(t);
    const names = (filter = "") =>
      page.locator(`.node${filter}`).evaluateAll((all) => all.map((it) => it.dataset.name));
    await page.getByLabel("Find in the graph").fill("REVENUE");
    assert.deepEqual(await names(":not(.faded)"), ["gold.revenue_by_day"]);
    await page.keyboard.press("Enter");
    await button(page, "Focus").click();
    assert.deepEqual((await names()).sort(), ["gold.revenue_by_day", "silver.sales"]);
    await button(page, "Show all").click();
    await button(page, "Collapse bronze").click();
    assert.match(await node(page, "bronze").textContent(), /2 tables/);

    const [canvas, drawing] = [page.getByLabel("Graph", { exact: true }), page.locator(".canvas svg")];
    await button(page, "Zoom in").click({ clickCount: 5 });
    const [frame, zoomed] = [await canvas.boundingBox(), await drawing.boundingBox()];
    assert.ok(zoomed.width > frame.width);
    await page.mouse.move(frame.x + 100, frame.y + 20);
    await page.mouse.down();
    await page.mouse.move(frame.x + 140, frame.y + 20, { steps: 4 });
    await page.mouse.up();
    assert.ok((await drawing.boundingBox()).x > zoomed.x);
    await button(page, "Fit").click();
    assert.ok((await drawing.boundingBox()).width <= frame.width);
    assert.match(await readFile(await download(page, "SVG", hosted.path()), "utf8"), /^<svg xmlns=.*revenue_by_day/s);
  });

  test("traces a column up and down, and shows a past run", async (t) => {
    const page = await playground(t);
    await node(page, "silver.sales").click();
    await button(page, "amount").click();
    await seen(page, "Fed by: bronze.orders.quantity, bronze.orders.unit_price");
    await seen(page, "Feeds: gold.revenue_by_day.revenue");

    await run(page, "INSERT INTO bronze.orders (order_id) VALUES (NULL); REFRESH MATERIALIZED LAKE VIEWS");
    await run(page, "DELETE FROM bronze.orders WHERE order_id IS NULL; REFRESH MATERIALIZED LAKE VIEWS");
    await tab(page, "Monitor");
    await page.locator(".runs summary", { hasText: "Failed" }).click();
    await button(page, "Show on the graph").click();
    assert.match(await node(page, "silver.sales").textContent(), /Failed/);
    await button(page, "Back to now").click();
    assert.doesNotMatch(await node(page, "silver.sales").textContent(), /Failed/);
  });
});

describe("the inspector", SUITE, () => {
  test("shows each version's changes, files and log, and the dropped rows with their reasons", async (t) => {
    const page = await playground(t);
    const inspector = page.locator(".inspector");
    const rows = async (part, awaited) => {
      await inspector.getByRole("tab", { name: part, exact: true }).click();
      await seen(inspector.locator(".grid"), awaited);
      return inspector.locator(".grid tbody tr").allTextContents();
    };
    await run(page, "CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2); DELETE FROM t WHERE n = 1");
    await tab(page, "Inspector");
    await page.getByLabel("Table", { exact: true }).selectOption({ label: "dbo.t" });
    assert.deepEqual(await rows("Changes", "delete"), ["1delete"]);
    await page.getByLabel("Compare with").selectOption({ label: "version 0" });
    assert.deepEqual((await rows("Changes", "insert")).sort(), ["1delete", "2insert"]);
    await page.getByRole("button", { name: "Version 1" }).click();
    assert.match((await rows("Files", ".parquet")).join("\n"), /^add.*\.parquet\d+$/);
    assert.match((await rows("Log entry", "commitInfo")).join(), /"operation":"WRITE"/);
    await page.getByLabel("Table", { exact: true }).selectOption({ label: "silver.sales" });
    assert.equal((await rows("Dropped rows", "[sold]")).length, 5);
  });
});
