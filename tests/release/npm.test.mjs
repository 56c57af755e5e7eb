// The archive's npm package, in a project that has nothing else.

import assert from "node:assert/strict";
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { SUITE } from "../browser/fixture.mjs";
import { serve } from "../browser/harness.mjs";
import { column, press } from "../browser/person.mjs";
import { output, REPOSITORY, useArchive, VERSION } from "./installed.mjs";
import { ONE_MORE_ORDER, REVENUE, REVENUE_AFTER, SHOP } from "./shop.mjs";
import { openPage } from "./open-page.mjs";

const TSC = join(REPOSITORY, "node_modules/.bin/tsc");
// The package's own declarations are checked too, since skipLibCheck is off.
const STRICT = ["--strict", "--target", "es2022", "--module", "nodenext"];

const archive = useArchive();

describe("the npm package", SUITE, () => {
  let project;
  before(async () => {
    project = archive.newFolder();
    await cp(new URL("consumer", import.meta.url), project, { recursive: true });
    await writeFile(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
    await output(project, "npm", "install", "--offline", "--no-audit", archive.path(`mlv-${VERSION}.tgz`));
  });

  async function visit(t, file) {
    const host = await serve({ "/": project, "/shop/": SHOP });
    t.after(host.close);
    return openPage(t, `${host.origin}/${file}`);
  }

  test("type-checks a program, which then builds and refreshes the shop", async (t) => {
    await output(project, TSC, ...STRICT, "shop.ts");
    const page = await visit(t, "library.html");
    const rows = await page.evaluate(async (change) => (await import("/shop.js")).revenue(change), ONE_MORE_ORDER);
    const refreshed = ["silver.sales", "gold.revenue_by_day"];
    assert.deepEqual(rows, { before: REVENUE, after: REVENUE_AFTER, refreshed });
  });

  test("fails the type check of each wrong call", async () => {
    await assert.rejects(output(project, TSC, ...STRICT, "--noEmit", "wrong.ts"), ({ stdout }) => {
      const errors = [...stdout.matchAll(/^(\S+)\((\d+),\d+\): error (\w+)/gm)].map((it) => it.slice(1).join(" "));
      assert.deepEqual(errors, ["wrong.ts 3 TS2322", "wrong.ts 4 TS2345", "wrong.ts 5 TS2339"], stdout);
      return true;
    });
  });

  test("has all that <mlv-playground> loads", async (t) => {
    const example = (await visit(t, "element.html")).locator("mlv-playground");
    await press(example, "Run");
    assert.deepEqual(await column(example, 1), ["45"]);
  });
});
