// The installed app: with its host gone, and when its host has a newer build.

import assert from "node:assert/strict";
import { appendFile, cp, readFile, writeFile } from "node:fs/promises";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";
import { SUITE, useHostedFolder } from "./fixture.mjs";
import { launchWithProfile, serve, SITE } from "./harness.mjs";
import { button, node, press, reload, reloadBy, run, seen, settled, shown, visit } from "./person.mjs";

const scratch = useHostedFolder();

async function installed(t, name) {
  await cp(SITE, scratch.path(name), { recursive: true });
  const server = await serve({ "/app/": scratch.path(name) });
  const context = await launchWithProfile(scratch.path(`${name}-profile`));
  t.after(() => Promise.all([context.close(), server.close()]));
  const origins = new Set();
  context.on("request", (request) => origins.add(new URL(request.url()).origin));
  t.after(() => assert.deepEqual([...origins], [server.origin]));
  const page = await visit(t, await context.newPage(), { url: `${server.origin}/app/` });
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  return { page, server };
}

/** Makes the copy another build, whose style sheet differs. Resolves with the function that uploads that sheet. */
async function startDeploying(name) {
  const [sheet, worker] = [scratch.path(name, "style.css"), scratch.path(name, "service-worker.js")];
  const [old, added] = [await readFile(sheet, "utf8"), "body { --build: new; }"];
  const digest = (text) => createHash("sha256").update(text).digest("base64");
  const code = (await readFile(worker, "utf8")).replace(digest(old), digest(old + added));
  await writeFile(worker, code.replace(/"[\w+/]{16}"/, '"another+build+id"'));
  return () => appendFile(sheet, added);
}

const build = (page) => page.evaluate(() => getComputedStyle(document.body).getPropertyValue("--build"));

/** Resolves with the state in which the newer build's install ends. */
const lookForUpdate = (page) =>
  page.evaluate(async () => {
    const { installing: worker } = await (await navigator.serviceWorker.ready).update();
    while (worker.state === "installing") await new Promise((resolve) => (worker.onstatechange = resolve));
    return worker.state;
  });

describe("the installed app", SUITE, () => {
  test("can be installed, and then works with its host gone: its lake, a sample and a lesson", async (t) => {
    const { page, server } = await installed(t, "gone");
    const session = await page.context().newCDPSession(page);
    assert.deepEqual((await session.send("Page.getInstallabilityErrors")).installabilityErrors, []);
    await run(page, "CREATE TABLE mine AS SELECT 42 AS n");
    await server.close();
    await session.send("Network.clearBrowserCache");

    await reload(page);
    assert.deepEqual(await shown(page, "SELECT n FROM mine"), ["42"]);
    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Reset");
    assert.match(await node(page, "silver.sales").textContent(), /5 dropped/);
    await button(page, "Lessons").click();
    await reloadBy(page, page.getByRole("dialog").getByRole("link").first());
    await button(page, "Solution").click();
    await press(page, "Run");
    await button(page, "Check").click();
    await seen(page, "That's it.");
  });

  test("takes a newer build only whole, once no other tab is open, and keeps the lake", async (t) => {
    const { page } = await installed(t, "updated");
    await run(page, "CREATE TABLE mine AS SELECT 42 AS n");
    const finishDeploying = await startDeploying("updated");
    assert.equal(await lookForUpdate(page), "redundant");
    await finishDeploying();
    assert.equal(await lookForUpdate(page), "installed");

    const other = await page.context().newPage();
    await other.goto(page.url());
    await settled(other);
    assert.equal(await build(other), "");
    await press(page, "Update");
    await seen(page, "Close the playground's other tabs");
    await other.close();
    await reloadBy(page, button(page, "Update"));
    assert.equal(await build(page), "new");
    assert.deepEqual(await shown(page, "SELECT n FROM mine"), ["42"]);
    assert.equal(await page.evaluate(async () => (await caches.keys()).length), 1);
  });
});
