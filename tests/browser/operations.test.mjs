// The clock, the monitor, table health and schedules, used as a person uses them.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { mlv, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { button, column, node, pick, press, reload, run, seen, settled, shown, tab, type, visit } from "./person.mjs";

const HOUR = 3_600_000;
const BAD_ORDER = "INSERT INTO bronze.orders (order_id, customer_id, quantity) VALUES (NULL, 1, 1)";
const HOURLY_RUNS = "SELECT count(*) FROM sys.runs WHERE schedule = 'hourly' AND status = 'Completed'";

const newTab = useSite();
const hosted = useHostedFolder();

const playground = async (t) => visit(t, await newTab(t));
const clock = async (page) => Date.parse(await page.locator(".clock time").getAttribute("datetime"));
const hoursStruck = (from, to) => Math.floor(to / HOUR) - Math.floor(from / HOUR);
const runs = (page) => page.locator(".runs > details");
const figure = (page, name) => page.locator(".figure", { has: page.getByText(name, { exact: true }) }).locator("b");

function clockPasses(page, time) {
  return page.waitForFunction((time) => Date.parse(document.querySelector(".clock time").dateTime) > time, time);
}

async function listsRuns(page, count) {
  await page.waitForFunction((count) => document.querySelectorAll(".runs > details").length === count, count);
}

describe("the clock", SUITE, () => {
  test("jumps, fires the sample's schedules on the way, and is kept over a reload", async (t) => {
    const page = await playground(t);
    const start = await clock(page);
    await press(page, "+1 day");
    assert.deepEqual((await column(page, 1)).toSorted(), ["hourly", "nightly"]);
    assert.deepEqual(await column(page, 3), ["24", "1"]);
    await reload(page);
    assert.equal(await clock(page), start + 24 * HOUR);
    assert.deepEqual(await shown(page, HOURLY_RUNS), ["24"]);
    assert.deepEqual(await shown(page, "SELECT unix_millis(current_timestamp())"), [String(start + 24 * HOUR)]);
  });

  test("plays beside the user's SQL, and stands still when paused", async (t) => {
    const page = await playground(t);
    const start = await clock(page);
    await press(page, "Play");
    await clockPasses(page, start + HOUR);
    assert.deepEqual(await shown(page, "CREATE TABLE mine AS SELECT 42 AS n; SELECT n FROM mine"), ["42"]);
    await clockPasses(page, (await clock(page)) + HOUR);
    await press(page, "Pause");
    // A write waits for the step that was under way.
    await run(page, "DROP TABLE mine");
    const paused = await clock(page);
    await page.waitForTimeout(1200);
    assert.equal(await clock(page), paused);
    assert.deepEqual(await shown(page, HOURLY_RUNS), [String(hoursStruck(start, paused))]);
  });

  // The page restarts an engine that does not stop in time, which would lose the temporary view.
  for (const [what, statement, hasBegun] of [
    ["a long jump", "ADVANCE CLOCK BY INTERVAL 3000 DAYS", clockPasses],
    [
      "a jump that is held up in one run",
      `CREATE SCHEDULE stuck EVERY 5 HOURS AS SELECT max(id % 7) FROM range(9000000000000);
       ADVANCE CLOCK BY INTERVAL 1 DAY`,
      (page, start) => clockPasses(page, start).then(() => page.waitForTimeout(2000)),
    ],
  ]) {
    test(`is stopped in ${what} without a restart, and keeps the runs so far`, async (t) => {
      const page = await playground(t);
      const start = await clock(page);
      await type(page, `CREATE TEMPORARY VIEW alive AS SELECT 1; ${statement}`);
      await button(page, "Run").click();
      await hasBegun(page, start);
      const pressed = Date.now();
      await press(page, "Stop");
      t.diagnostic(`stopped in ${Date.now() - pressed} ms`);
      assert.match(await page.getByRole("alert").textContent(), /CANCELED/);
      const stopped = await clock(page);
      assert.deepEqual(await shown(page, "SELECT * FROM alive"), ["1"]);
      await reload(page);
      assert.equal(await clock(page), stopped);
      const completed = Number(await shown(page, HOURLY_RUNS));
      assert.ok(completed >= Math.max(1, hoursStruck(start, stopped) - 1), `${completed} runs were kept`);
      assert.deepEqual(await shown(page, "SELECT run_id FROM sys.runs WHERE status IN ('InProgress', 'Failed')"), []);
    });
  }

  test("gives way to real time in a new lake, whose schedules fire while the page is open", async (t) => {
    const page = await playground(t);
    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Real time…");
    await reload(page);
    assert.equal(await button(page, "Play").count(), 0);
    await shown(
      page,
      `CREATE SCHEDULE soon EVERY 1 HOUR STARTS '${new Date(Date.now() + 5000).toISOString().slice(0, 19)}'
       AS REFRESH MATERIALIZED LAKE VIEWS`,
    );
    await tab(page, "Monitor");
    await seen(runs(page).filter({ hasText: "Schedule soon" }), "Completed");
  });
});

describe("the monitor", SUITE, () => {
  test("filters runs, explains repeated failures, and leads to steps and dropped rows", async (t) => {
    const page = await playground(t);
    await shown(page, `ALTER SCHEDULE nightly PAUSE; ADVANCE CLOCK BY INTERVAL 2 DAYS; ${BAD_ORDER}`);
    await shown(page, "ADVANCE CLOCK BY INTERVAL 3 HOURS");
    await tab(page, "Monitor");
    await seen(page.locator(".insight"), /Its last 3 refreshes failed.*has_id/);

    await page.getByLabel("Search runs").fill("hourly");
    await seen(figure(page, "Finished runs"), /^51$/);
    assert.equal(await figure(page, "Success rate").textContent(), "94.1%");
    await listsRuns(page, 30);
    await button(page, "Show more").click();
    await listsRuns(page, 51);
    await page.getByLabel("Period").selectOption("Last 24 hours");
    await listsRuns(page, 24);
    await page.getByLabel("Status").selectOption("Failed");
    await listsRuns(page, 3);

    const failed = runs(page).first();
    await failed.locator("summary").click();
    assert.match(await failed.getByRole("alert").textContent(), /MLV_CONSTRAINT_NOT_MET/);
    assert.match(await failed.locator(".steps").textContent(), /LAND CSV.*Landed 5 rows.*COPY INTO.*REFRESH/s);
    assert.equal(await failed.locator(".timeline").count(), 2);

    await page.getByLabel("Search runs").fill("no such thing");
    await seen(page, "No run matches");
    await page.getByLabel("Search runs").fill("");
    await seen(page.locator(".violations"), "sold");
    await press(page, "Dropped rows", page.locator(".violations tr").first());
    assert.ok((await column(page, 1)).includes("1017"));
  });
});

describe("table health", SUITE, () => {
  test("flags small files, and shows what maintenance made of them and which branch it took", async (t) => {
    const page = await playground(t);
    await shown(page, `CREATE TABLE crumbs (id INT); ${"INSERT INTO crumbs VALUES (1);".repeat(20)}`);
    await tab(page, "Health");
    const crumbs = page.locator(".health tbody", { hasText: "dbo.crumbs" });
    await seen(crumbs, "(code 3)");
    await seen(page, "4 of 5 tables healthy");
    await press(page, "Maintain", crumbs);
    await seen(page, "5 of 5 tables healthy");
    assert.match(await crumbs.textContent(), /Healthy20 → 1.*Before.*After/s);

    await press(page, "Maintain all");
    await press(page, "+1 hour");
    const orders = page.locator(".health tbody", { hasText: "bronze.orders" });
    await seen(orders, /^126$/);
    assert.doesNotMatch(await orders.textContent(), /→/);

    await tab(page, "Monitor");
    await page.getByLabel("Search runs").fill("Script");
    await listsRuns(page, 2);
    await runs(page).nth(1).locator("summary").click();
    await seen(runs(page).nth(1), /^OPTIMIZE/);
    await runs(page).first().locator("summary").click();
    await seen(runs(page).first(), /^IF /);
    assert.equal(
      await runs(page)
        .first()
        .getByText(/^OPTIMIZE/)
        .count(),
      0,
    );
    await tab(page, "Workspace");
    assert.deepEqual(await shown(page, "SELECT sum(id) FROM crumbs"), ["20"]);
  });
});

describe("schedules", SUITE, () => {
  test("are written by the form, which shows their next times, and are then run, paused and dropped", async (t) => {
    const page = await playground(t);
    await tab(page, "Schedules");
    const [field, times] = [(name) => page.getByLabel(name, { exact: true }), page.locator(".next-times")];
    await field("Name").fill("month_end");
    await field("Repeat").selectOption("Monthly");
    await field("Day of the month").fill("31");
    await field("Starts (optional)").fill("2090-01-01T00:00");
    await field("Time zone").fill("Europe/Roma");
    await seen(times, "Did you mean `Europe/Rome`?");
    assert.ok(await button(page, "Create").isDisabled());
    await field("Time zone").fill("Europe/Rome");
    await seen(times, "2090-03-31");
    assert.deepEqual((await times.locator("li").allTextContents()).slice(0, 3), [
      "Tue 2090-01-31 06:30 +01:00",
      "Tue 2090-02-28 06:30 +01:00",
      "Fri 2090-03-31 06:30 +02:00",
    ]);
    assert.equal(
      await page.locator(".written").textContent(),
      "CREATE SCHEDULE month_end MONTHLY ON 31 AT '06:30'\n  TIME ZONE 'Europe/Rome'\n  STARTS '2090-01-01T00:00'\n" +
        "AS REFRESH MATERIALIZED LAKE VIEWS",
    );

    await tab(page, "Workspace");
    await tab(page, "Schedules");
    await press(page, "Create");
    const made = page.getByRole("article", { name: "month_end" });
    await seen(made, "Next at 2090-01-31 05:30 UTC");
    await press(page, "Run now", made);
    assert.deepEqual(await column(page, 1), ["silver.sales", "gold.revenue_by_day"]);
    await press(page, "Pause", made);
    await seen(made, "Paused");
    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Drop", made);
    await made.waitFor({ state: "detached" });
  });

  test("arrive paused in an imported lake", async (t) => {
    await mlv(
      hosted.path("farm"),
      "sql",
      `CREATE MATERIALIZED LAKE VIEW crop AS SELECT 1 AS n;
       CREATE SCHEDULE harvest EVERY 1 MINUTE AS DROP MATERIALIZED LAKE VIEW crop`,
    );
    const page = await playground(t);
    page.once("dialog", (dialog) => dialog.accept());
    await pick(page, "Add folder", hosted.path("farm"));
    await node(page, "dbo.crop").waitFor();
    await settled(page);
    await tab(page, "Schedules");
    const harvest = page.getByRole("article", { name: "harvest" });
    await seen(harvest, "Paused");
    await press(page, "Resume", harvest);
    await seen(harvest, "Next at");
  });
});
