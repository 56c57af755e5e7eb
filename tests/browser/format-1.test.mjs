// Lakes in format 1 open whole in a browser, and work goes on in them. A newer format is refused.
/* global failureOf, importFromSite, lake */

import assert from "node:assert/strict";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { checks, FILE_TIME_MS, filesOf, zipOf } from "../lakes/format-1.mjs";
import { openLake, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { column, press, script, visit } from "./person.mjs";
import { dumpLake, rememberLake, storeLake } from "./stored-lakes.mjs";

const newTab = useSite();
const hosted = useHostedFolder();

async function assertChecks(page, ...names) {
  for (const [sql, expected] of names.flatMap(checks)) {
    const outcome = await page.evaluate(
      (sql) =>
        lake.sql(sql).then(
          ({ resultSets }) => ({ rows: resultSets.at(-1).rows.map(Object.values) }),
          (error) => ({ rows: [error.class], message: error.message }),
        ),
      sql,
    );
    assert.deepEqual({ sql, ...outcome }, { sql, ...outcome, rows: expected });
  }
}

async function tabWith(t, files) {
  const page = await newTab(t);
  await storeLake(page, "old", files);
  return page;
}

/** Puts files on the static host, and resolves with their folder's address. */
async function host(folder, files) {
  for (const [path, bytes] of files) {
    await mkdir(dirname(hosted.path(folder, path)), { recursive: true });
    await writeFile(hosted.path(folder, path), bytes);
  }
  return hosted.url("plain", folder);
}

describe("a lake in format 1", SUITE, () => {
  test("opens whole from IndexedDB, and work goes on in it", async (t) => {
    const page = await tabWith(t, filesOf("simulated"));
    await openLake(page, { storage: "browser", name: "old" });
    await assertChecks(page, "rows", "records", "work");
  });

  test("on real time, finishes its rename and fires what is due", async (t) => {
    const page = await tabWith(t, filesOf("real-time"));
    await openLake(page, { storage: "browser", name: "old" });
    await assertChecks(page, "real-time");
  });

  test("opens from a static host", async (t) => {
    const page = await newTab(t);
    await openLake(page, { storage: "memory", url: await host("published", filesOf("published")) });
    await assertChecks(page, "rows");
  });

  test("is imported from its zip, into a database that is laid out as these tests lay theirs", async (t) => {
    const page = await tabWith(t, filesOf("simulated"));
    await openLake(page, { storage: "browser", name: "new" });
    await page.evaluate((zip) => lake.importZip(new Uint8Array(zip)), [...zipOf("simulated")]);
    await assertChecks(page, "rows");

    // An import gives files new times, pauses schedules and leaves locks out.
    function comparable({ version, stores }) {
      stores.files.values.forEach(({ info }) => info.modified > 0 && (info.modified = FILE_TIME_MS));
      const entries = (keys, values) =>
        keys.map((key, at) => [key, values[at]]).filter(([key]) => !/^_mlv\/(schedules|leases)\//.test(key));
      const each = ([name, { keys, values, ...layout }]) => [name, layout, entries(keys, values)];
      return [version, Object.entries(stores).map(each)];
    }
    const [written, pinned] = [await dumpLake(page, "new"), await dumpLake(page, "old")];
    assert.ok(pinned.stores.contents.values.some(([kind]) => kind === "Blob"));
    assert.deepEqual(comparable(written), comparable(pinned));
  });

  test("is the playground's again, with its script and the state that Reset goes back to", async (t) => {
    const page = await tabWith(t, filesOf("simulated"));
    const [kept, saved] = ["SELECT item FROM gold.means ORDER BY item", "SELECT schedule FROM fired"];
    await rememberLake(page, "old", kept, zipOf("real-time"), saved);
    await visit(t, page);
    assert.equal(await script(page), kept);
    await press(page, "Run");
    assert.deepEqual(await column(page, 1), ["cocoa", "milk", "tea"]);

    page.once("dialog", (dialog) => dialog.accept());
    await press(page, "Reset");
    assert.equal(await script(page), saved);
    await press(page, "Run");
    assert.deepEqual(await column(page, 1), ["claimed"]);
  });
});

describe("a lake in a newer format", SUITE, () => {
  const MESSAGE = /This lake has format 2, and this mlv reads up to 1\. Upgrade mlv\./;
  const newer = (name) => filesOf(name).set("_mlv/lake.json", Buffer.from('{"name":"shop","format":2,"more":true}'));

  async function assertRefused(page, options) {
    const failure = await page.evaluate(async (options) => {
      const { Lakehouse } = await importFromSite("mlv.js");
      return failureOf(Lakehouse.open(options));
    }, options);
    assert.equal(failure.class, "MLV_NEWER_LAKE");
    assert.match(failure.message, MESSAGE);
  }

  // This lake has a rename to finish and a schedule to fire, so an engine that went on would change it.
  test("is refused from IndexedDB by the library and the playground, and left as it is", async (t) => {
    const page = await tabWith(t, newer("real-time"));
    const before = await dumpLake(page, "old");
    await assertRefused(page, { storage: "browser", name: "old" });

    await rememberLake(page, "old", "SELECT 1", zipOf("real-time"), "SELECT 2");
    await visit(t, page);
    assert.match(await page.getByRole("alert").textContent(), MESSAGE);
    assert.deepEqual(await dumpLake(page, "old"), before);
  });

  test("is refused from a static host", async (t) => {
    await assertRefused(await newTab(t), { storage: "memory", url: await host("newer", newer("published")) });
  });
});
