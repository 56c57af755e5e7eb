// The command and the static site, from the archive.

import assert from "node:assert/strict";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, test } from "node:test";
import { SUITE } from "../browser/fixture.mjs";
import { serve } from "../browser/harness.mjs";
import { settled } from "../browser/person.mjs";
import { output, startServer, useArchive, VERSION } from "./installed.mjs";
import { buildShop, commandRows, ONE_MORE_ORDER, orderIn, REVENUE, REVENUE_AFTER, shownRevenue } from "./shop.mjs";
import { openPage } from "./open-page.mjs";

const archive = useArchive();

describe("the archive's command", SUITE, () => {
  /** A copy with no site beside it, so that it can serve only what is inside it. */
  async function commandAlone() {
    const folder = archive.newFolder();
    await copyFile(archive.path("bin/mlv"), join(folder, "mlv"));
    return [folder, join(folder, "mlv")];
  }

  test("has the release's version, and builds and refreshes the shop", async () => {
    const [folder, mlv] = await commandAlone();
    assert.equal(await output(folder, mlv, "--version"), `mlv ${VERSION}\n`);
    await buildShop(folder, mlv);
    assert.deepEqual(await commandRows(folder, mlv, ONE_MORE_ORDER), REVENUE_AFTER);
  });

  test("serves its built-in playground, whose statements change the lake on disk", async (t) => {
    const [folder, mlv] = await commandAlone();
    await buildShop(folder, mlv);
    const page = await openPage(t, await startServer(t, folder, mlv));
    await settled(page);
    await orderIn(page);
    assert.deepEqual(await commandRows(folder, mlv, "SELECT * FROM gold.revenue_by_day ORDER BY day"), REVENUE_AFTER);
  });
});

describe("the archive's site", SUITE, () => {
  test("runs the shop under a sub-path", async (t) => {
    const host = await serve({ "/team/mlv/": archive.path("site") });
    t.after(host.close);
    const page = await openPage(t, `${host.origin}/team/mlv/`);
    await settled(page);
    assert.deepEqual(await shownRevenue(page), REVENUE);
    await orderIn(page);
  });
});
