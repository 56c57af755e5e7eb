// Links that carry a script.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { mlv, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { button, column, listed, run, script, seen, settled, shown, type, visit } from "./person.mjs";

const newTab = useSite();
const hosted = useHostedFolder();

describe("a shared link", SUITE, () => {
  before(() => mlv(hosted.path("far"), "sql", "CREATE TABLE seeds AS SELECT id FROM range(3)"));

  test("carries the script in its fragment, and runs it away from the visitor's lake", async (t) => {
    const page = await visit(t, await newTab(t));
    await run(page, "CREATE TABLE mine AS SELECT 42 AS n");
    const text = "DELETE FROM bronze.orders; SELECT '<b>é & 100% #1</b>' AS cell";
    await type(page, text);
    await button(page, "Share").click();
    const link = await page.getByLabel("Link", { exact: true }).inputValue();
    assert.equal(link.split("#")[0], page.url());

    const visitor = await visit(t, await page.context().newPage(), { url: link });
    assert.equal(await script(visitor), text);
    assert.deepEqual(await column(visitor, 1), ["<b>é & 100% #1</b>"]);
    assert.equal(await listed(visitor, "mine").count(), 0);
    await page.keyboard.press("Escape");
    assert.deepEqual(await shown(page, "SELECT count(*) FROM bronze.orders"), ["121"]);
  });

  test("leaves keys out", async (t) => {
    const page = await visit(t, await newTab(t));
    await type(page, `CREATE SHORTCUT far TO '${hosted.url("signed", "far?sig=letmein")}'`);
    await button(page, "Share").click();
    for (const name of ["Link", "HTML"]) {
      const text = await page.getByLabel(name, { exact: true }).inputValue();
      assert.match(text, /SHORTCUT/);
      assert.doesNotMatch(text, /letmein/);
    }
  });

  for (const answer of ["Don't fetch", "Allow"]) {
    test(`asks before it fetches from another host, and is told "${answer}"`, async (t) => {
      const [page, url, asked] = [await newTab(t), hosted.url("plain", "far/Tables/dbo/seeds"), []];
      page.context().on("request", (request) => request.url().startsWith(url) && asked.push(request.url()));
      const sql = encodeURIComponent(`CREATE SHORTCUT far TO '${url}'; SELECT count(*) FROM far`);
      await page.goto(new URL(`/some/where/#sql=${sql}`, page.url()).href);
      await seen(page.getByRole("dialog"), new URL(url).origin);
      assert.deepEqual(asked, []);
      await button(page, answer).click();
      await settled(page);
      assert.deepEqual([await column(page, 1), asked.length > 0], answer === "Allow" ? [["3"], true] : [[], false]);
    });
  }
});
