// The playground, used as a person uses it.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SUITE, useSite } from "./fixture.mjs";

const newTab = useSite();

const settled = (page) => page.locator('.app[aria-busy="false"]').waitFor({ timeout: 60_000 });
const button = (page, name) => page.getByRole("button", { name, exact: true });
const node = (page, name) => page.locator(`.node[aria-label="${name}"]`);
const column = (page, number) => page.locator(`.grid td:nth-child(${number})`).allTextContents();

async function playground(t, prepare = () => {}) {
  const page = await newTab(t);
  const crashes = [];
  page.on("pageerror", (error) => crashes.push(error));
  t.after(() => assert.deepEqual(crashes, []));
  await prepare(page);
  await page.goto(new URL("/some/where/", page.url()).href);
  await settled(page);
  return page;
}

async function press(page, name) {
  await button(page, name).click();
  await settled(page);
}

async function type(page, sql) {
  await page.getByLabel("SQL editor").click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(sql);
}

async function run(page, sql) {
  await type(page, sql);
  await press(page, "Run");
}

async function drop(page, name, contents) {
  const dataTransfer = await page.evaluateHandle(
    ([name, contents]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([contents], name));
      return transfer;
    },
    [name, contents],
  );
  await page.dispatchEvent(".app", "dragenter", { dataTransfer });
  await page.locator(".drop:visible").dispatchEvent("drop", { dataTransfer });
  await settled(page);
}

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

  test("shows staleness, then a failure and the view that it skips, in the graph and the history", async (t) => {
    const page = await playground(t);
    await run(page, "INSERT INTO bronze.orders (order_id, customer_id, quantity) VALUES (NULL, 1, 1)");
    assert.match(await node(page, "gold.revenue_by_day").textContent(), /Stale/);
    await press(page, "Refresh all");
    assert.match(await page.getByRole("alert").textContent(), /MLV_CONSTRAINT_NOT_MET.*has_id/);
    assert.match(await node(page, "silver.sales").textContent(), /Failed/);
    assert.match(await node(page, "gold.revenue_by_day").textContent(), /Skipped/);
    await page.getByRole("tab", { name: "Runs" }).click();
    await page.locator(".runs summary").first().click();
    assert.match(await page.locator(".runs details[open]").textContent(), /Failed.*silver.sales failed/);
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
    await page.locator(".explorer .row", { hasText: "mine" }).click();
    await settled(page);
    assert.deepEqual(await column(page, 1), ["42"]);
    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Reset");
    assert.equal(await page.locator(".explorer .row", { hasText: "mine" }).count(), 0);
    assert.equal(await node(page, "gold.revenue_by_day").count(), 1);
  });

  test("works in memory, and says so, where the page may store nothing", async (t) => {
    const page = await playground(t, (page) =>
      page.addInitScript(() => Object.defineProperty(window, "isSecureContext", { value: false })),
    );
    await page.getByText("This browser gives no storage").waitFor();
    assert.equal((await column(page, 1)).length, 14);
  });
});
