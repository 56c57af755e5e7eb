import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { launch, MLV_BIN, serve, SITE } from "./harness.mjs";
import { startHost } from "./http-host.mjs";

export const STORAGES = ["memory", "browser"];
/** A test that waits for something that never comes fails, where it would otherwise hang. */
export const SUITE = { timeout: 600_000 };

// Not the root, so that every test also shows that the site works under a sub-path.
const BASE = "/some/where/";

/** Serves the site to one browser for a file's tests. Returns a function that gives a test a tab with empty storage. */
export function useSite({ scriptedEngine = false } = {}) {
  const folders = { [BASE]: SITE };
  if (scriptedEngine) folders[`${BASE}engine/`] = fileURLToPath(new URL("scripted-engine", import.meta.url));
  let server, browser;
  before(async () => {
    server = await serve(folders);
    browser = await launch();
  });
  after(async () => {
    await browser?.close();
    await server?.close();
  });

  return async function newTab(test, options) {
    const context = await browser.newContext({ serviceWorkers: "block", ...options });
    test.after(() => context.close());
    await context.addInitScript(definePageHelpers, BASE);
    const page = await context.newPage();
    await page.goto(server.blankUrl);
    return page;
  };
}

/** A temporary folder for a file's tests, on a static host. `url(kind, path)` is an address there. */
export function useHostedFolder() {
  const folder = mkdtempSync(join(tmpdir(), "mlv-browser-"));
  let host;
  before(async () => (host = await startHost(folder)));
  after(async () => {
    await host?.close();
    rmSync(folder, { recursive: true });
  });
  return {
    path: (...parts) => join(folder, ...parts),
    url: (kind, path) => `${host.origin}/${kind}/${path}`,
    stats: () => host.stats(),
  };
}

/** Runs the `mlv` command on a lake, and resolves with its output. */
export async function mlv(lake, ...args) {
  return (await promisify(execFile)(MLV_BIN, ["--lake", lake, ...args])).stdout;
}

export async function nativeRows(lake, text) {
  return JSON.parse(await mlv(lake, "--format", "json", "sql", text)).resultSets.at(-1).rows;
}

export async function secondTab(page) {
  const second = await page.context().newPage();
  await second.goto(page.url());
  return second;
}

/** Opens a lake as the page's `lake`, and resolves with its worker. */
export async function openLake(page, options) {
  const [worker] = await Promise.all([
    page.waitForEvent("worker"),
    page.evaluate(async (options) => {
      const { Lakehouse } = await window.importFromSite("mlv.js");
      window.lake = await Lakehouse.open(options);
    }, options),
  ]);
  return worker;
}

export function sql(page, text, options) {
  return page.evaluate(([text, options]) => window.lake.sql(text, options), [text, options]);
}

export async function lastRows(page, text, options) {
  return (await sql(page, text, options)).resultSets.at(-1).rows;
}

export function sqlFailure(page, text) {
  return page.evaluate((text) => window.failureOf(window.lake.sql(text)), text);
}

function definePageHelpers(base) {
  window.importFromSite = (file) => import(base + file);
  // Playwright drops an Error's own fields on the way out of the page.
  window.failureOf = (promise) =>
    promise.then(
      () => Promise.reject(new Error("Expected a rejection.")),
      (error) => ({ ...error, name: error.name, message: error.message }),
    );
}
