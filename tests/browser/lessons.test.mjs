// Every lesson and sample, as a learner meets it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { SUITE, useSite } from "./fixture.mjs";
import { SITE } from "./harness.mjs";
import { button, listed, node, press, reloadBy, run, seen, shown, visit } from "./person.mjs";

const newTab = useSite();
const { lessons, samples } = JSON.parse(readFileSync(join(SITE, "content.json"), "utf8"));

async function passes(page) {
  await button(page, "Check").click();
  return (await page.locator(".verdict").getAttribute("class")).includes("ok");
}

/** A lesson may be about what breaks. */
async function pressRun(page) {
  await press(page, "Run");
  if (await button(page, "Run anyway").count()) await press(page, "Run anyway");
}

describe("lessons", SUITE, () => {
  for (const lesson of lessons) {
    test(`${lesson.title}: the starter and a wrong answer fail, and the solution passes`, async (t) => {
      const page = await visit(t, await newTab(t), { query: `#lesson=${lesson.name}` });
      assert.equal(await page.getByRole("alert").count(), 0);
      await pressRun(page);
      assert.equal(await passes(page), false);
      await button(page, "Solution").click();
      await pressRun(page);
      assert.equal(await passes(page), true);

      await reloadBy(page, button(page, "Start over"));
      await run(page, lesson.wrong);
      assert.equal(await passes(page), false);
    });
  }

  test("leave the user's own lake and script alone, and remember what is done", async (t) => {
    const page = await visit(t, await newTab(t));
    await run(page, "CREATE TABLE mine AS SELECT 42 AS n");
    await button(page, "Lessons").click();
    await reloadBy(page, page.getByRole("link", { name: lessons[0].title }));
    assert.equal(await listed(page, "mine").count(), 0);
    await button(page, "Hint").click();
    await page.locator(".hinted").waitFor();
    await run(page, `${lessons[0].solution};CREATE TABLE mine AS SELECT 0 AS n`);
    assert.equal(await passes(page), true);

    await reloadBy(page, page.getByRole("link", { name: "Back to my lake" }));
    await seen(page.getByLabel("SQL editor"), "42");
    assert.deepEqual(await shown(page, "SELECT n FROM mine"), ["42"]);
    await button(page, "Lessons").click();
    assert.equal(await page.getByRole("dialog").getByText("Done", { exact: true }).count(), 1);
  });
});

describe("named lakes", SUITE, () => {
  const create = async (page, name, start) => {
    await page.getByRole("button", { name: "▾" }).click();
    await page.getByRole("radio", { name: new RegExp(`^${start}`) }).check();
    await page.getByLabel("Name", { exact: true }).fill(name);
    await reloadBy(page, button(page, "Create"));
  };

  test("start from each sample, whose schedules run", async (t) => {
    const page = await visit(t, await newTab(t));
    assert.equal(samples.length, 3);
    for (const { title } of samples) {
      await create(page, `My ${title}`, title);
      assert.equal(await page.getByRole("alert").count(), 0);
      assert.ok((await page.locator(".node .view.ok").count()) >= 2);
      const statuses = "ADVANCE CLOCK BY INTERVAL 2 HOURS; SELECT DISTINCT status FROM sys.runs";
      assert.deepEqual(await shown(page, statuses), ["Completed"]);
    }
  });

  test("are apart, go back to their saved state, and can be deleted", async (t) => {
    const page = await visit(t, await newTab(t));
    page.on("dialog", (dialog) => dialog.accept());
    await seen(page, "This browser may clear the lake");
    await create(page, "<b>Demo</b>", "Empty");
    await run(page, "CREATE TABLE t AS SELECT 1 AS n");
    await press(page, "Save");
    await run(page, "INSERT INTO t VALUES (2)");
    await press(page, "Reset");
    assert.deepEqual(await shown(page, "SELECT n FROM t"), ["1"]);

    await button(page, "<b>Demo</b> ▾").click();
    await reloadBy(page, button(page.getByRole("listitem", { name: "Shop" }), "Open"));
    assert.equal(await node(page, "silver.sales").count(), 1);
    await button(page, "Shop ▾").click();
    await button(page, "Delete").click();
    await page.getByRole("listitem", { name: "<b>Demo</b>" }).waitFor({ state: "detached" });
    const databases = await page.evaluate(async () => (await indexedDB.databases()).map(({ name }) => name));
    assert.deepEqual(
      databases.filter((name) => name.startsWith("mlv:")),
      ["mlv:lake"],
    );
  });
});
