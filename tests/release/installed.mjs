// The release archive, unpacked outside the checkout, and programs run there as their user runs them.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const VERSION = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")).version;

/** Without mlv's settings, or those by which `npm run` points at the checkout. */
const environment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(MLV_|npm_config_local_prefix$)/.test(name)),
);

/** Unpacks $MLV_ARCHIVE for a file's tests. `path` is a path in it, and `newFolder` makes an empty folder elsewhere. */
export function useArchive() {
  const archive = process.env.MLV_ARCHIVE;
  assert.ok(archive, "Set MLV_ARCHIVE to the archive that ./dev package made.");
  const top = mkdtempSync(join(tmpdir(), "mlv-release-"));
  before(() => output(top, "tar", "-xzf", resolve(archive)));
  after(() => rmSync(top, { recursive: true }));
  return {
    path: (...parts) => join(top, basename(archive, ".tar.gz"), ...parts),
    newFolder: () => mkdtempSync(join(top, "new-")),
  };
}

/** Runs a program that must succeed in a folder, and resolves with what it printed. */
export async function output(folder, program, ...args) {
  return (await promisify(execFile)(program, args, { cwd: folder, env: environment })).stdout;
}

/** Serves the folder's lake until the test ends, and resolves with the address that the command printed. */
export async function startServer(t, folder, mlv, ...options) {
  const child = spawn(mlv, ["serve", "--port", "0", ...options], {
    cwd: folder,
    env: environment,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  t.after(() => (child.kill(), exited));
  for await (const url of createInterface({ input: child.stdout })) return url;
  assert.fail("mlv serve ended before it printed its address.");
}
