// `cargo install --git`, on a machine with none of the tools that the site needs. It installs the last commit.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { settled } from "../browser/person.mjs";
import { REPOSITORY, startServer, useArchive } from "./installed.mjs";
import { buildShop, commandRows, ONE_MORE_ORDER, orderIn, REVENUE_AFTER } from "./shop.mjs";
import { openPage } from "./open-page.mjs";

const WASM_TOOLS = ["clang", "llvm-ar", "node", "npm", "npx", "wasm-bindgen"];

/** Exactly what the manual says. It compiles everything. */
const PLAIN = { options: [], without: [...WASM_TOOLS, "protoc"], variables: { CARGO_TARGET_DIR: undefined } };

/** With the profile, features and folder of `./dev test`, so that only mlv's own crates are compiled. */
const QUICK = {
  options: ["--debug", "--features", "spark", "--target-dir", process.env.CARGO_TARGET_DIR],
  without: WASM_TOOLS,
  // Under a wrapper they get file names of their own. Cargo would otherwise take them for the checkout's afterwards.
  variables: { RUSTC_WORKSPACE_WRAPPER: "/usr/bin/env" },
};

const archive = useArchive();

/** Resolves with the command's path. */
async function install({ options, without, variables }) {
  assert.ok(!options.includes(undefined), "Set CARGO_TARGET_DIR to the folder that ./dev test built in.");
  const [root, broken] = [archive.newFolder(), archive.newFolder()];
  for (const tool of without) {
    await writeFile(join(broken, tool), `#!/bin/sh\necho "${tool} is not installed" >&2\nexit 127\n`, { mode: 0o755 });
  }
  const url = pathToFileURL(REPOSITORY).href;
  const cargo = spawn("cargo", ["install", "--git", url, "--locked", "--root", root, ...options, "mlv"], {
    cwd: root,
    env: { ...process.env, ...variables, PROTOC: undefined, PATH: broken + delimiter + process.env.PATH },
    stdio: ["ignore", "ignore", "inherit"],
  });
  assert.deepEqual(await once(cargo, "exit"), [0, null]);
  return join(root, "bin/mlv");
}

describe("the command that Cargo installs", { timeout: 7_200_000 }, () => {
  let mlv;
  before(async () => (mlv = await install(process.env.MLV_FULL ? PLAIN : QUICK)));

  test("builds and refreshes the shop", async () => {
    const folder = archive.newFolder();
    await buildShop(folder, mlv);
    assert.deepEqual(await commandRows(folder, mlv, ONE_MORE_ORDER), REVENUE_AFTER);
  });

  test("serves the API, and says how to get the playground", async (t) => {
    const [base, token] = (await startServer(t, archive.newFolder(), mlv)).split("#token=");
    const headers = { authorization: `Bearer ${token}` };
    const answer = await fetch(`${base}api/sql`, { method: "POST", headers, body: "SELECT 6 * 7 AS n" });
    assert.deepEqual((await answer.json()).resultSets[0].rows, [{ n: 42 }]);
    const home = await fetch(base);
    assert.equal(home.status, 404);
    assert.match(await home.text(), /playground.*--site/s);
  });

  test("serves the archive's playground when told where it is", async (t) => {
    const folder = archive.newFolder();
    await buildShop(folder, mlv);
    const page = await openPage(t, await startServer(t, folder, mlv, "--site", archive.path("site")));
    await settled(page);
    await orderIn(page);
  });
});
