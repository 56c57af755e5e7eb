// Carries out browser.py's plan, read as JSON from stdin, with a tab for each system. Prints the readings as JSON.

import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { launchWithProfile, serve, SITE } from "../browser/harness.mjs";

const DUCKDB = fileURLToPath(new URL("../../node_modules/@duckdb/duckdb-wasm/dist", import.meta.url));
const OPENERS = { mlv: openMlv, duckdb: openDuckDb };

const plan = await json(process.stdin);
// DuckDB-Wasm's module imports Arrow by its package name, which a page cannot resolve.
const bundled = join(plan.scratch, "bundled");
await build({ entryPoints: [join(DUCKDB, "duckdb-browser.mjs")], outdir: bundled, bundle: true, format: "esm" });

const server = await serve({ "/": SITE, "/data/": plan.data, "/duckdb/": DUCKDB, "/bundled/": bundled });
try {
  // With a profile, IndexedDB is on disk, as it is for a user.
  const context = await launchWithProfile(join(plan.scratch, "profile"));
  process.stdout.write(JSON.stringify(await measure(context).finally(() => context.close())));
} finally {
  await server.close();
}

async function measure(context) {
  const tabs = [];
  for (const [name, system] of Object.entries(plan.systems)) {
    const page = await context.newPage();
    await page.goto(server.blankUrl);
    const memoryBytes = await OPENERS[system.engine](page, system);
    await runTimed(page, system.setup);
    tabs.push({ name, system, page, memoryBytes, refreshes: [], fingerprints: {} });
  }
  for (let round = 0; round < plan.rounds; round++) {
    for (const { system, page, memoryBytes, refreshes } of tabs) {
      await page.bringToFront();
      // A round is one refresh, unless it is given as steps.
      for (const { untimed, timed } of system.steps ?? [{ untimed: [], timed: system.refresh }]) {
        await runTimed(page, untimed);
        refreshes.push({ ...(await runTimed(page, timed)), memoryBytes: await memoryBytes() });
      }
    }
  }
  for (const { system, page, fingerprints } of tabs) {
    for (const [view, query] of Object.entries(system.fingerprints)) {
      fingerprints[view] = (await runTimed(page, [query])).rows[0].fingerprint;
    }
  }
  return Object.fromEntries(tabs.map(({ name, refreshes, fingerprints }) => [name, { refreshes, fingerprints }]));
}

/** Resolves with the time that the page saw, and the last statement's rows with every cell as a string. */
function runTimed(page, statements) {
  return page.evaluate(async (statements) => {
    let rows = [];
    const started = performance.now();
    for (const statement of statements) rows = await globalThis.rowsOf(statement);
    const seconds = (performance.now() - started) / 1000;
    const asText = (row) => Object.fromEntries(Object.entries(row).map(([name, cell]) => [name, String(cell)]));
    return { seconds, rows: rows.map(asText) };
  }, statements);
}

// An opener stores the files, gives the page `rowsOf(sql)`, and resolves with a reader of the engine's memory.

async function openMlv(page, system) {
  await page.evaluate(async ({ storage, files }) => {
    const { Lakehouse } = await import("/mlv.js");
    const lake = await Lakehouse.open({ storage, name: `bench_${storage}` });
    for (const [path, url] of Object.entries(files)) await lake.putFile(path, await (await fetch(url)).arrayBuffer());
    globalThis.lake = lake;
    globalThis.rowsOf = async (sql) => (await lake.sql(sql)).resultSets.at(-1)?.rows ?? [];
  }, system);
  return () => page.evaluate(() => globalThis.lake.memoryBytes());
}

async function openDuckDb(page, system) {
  const [worker] = await Promise.all([
    page.waitForEvent("worker"),
    page.evaluate(() => void (globalThis.worker = new Worker("/duckdb/duckdb-browser-eh.worker.js"))),
  ]);
  // DuckDB-Wasm does not report its WebAssembly memory, so catch it as it is made.
  await worker.evaluate(() => {
    WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
      construct: (Memory, options) => (globalThis.engineMemory = new Memory(...options)),
    });
  });
  // A file picked from disk stays out of the peer's memory, and is not held to the browser's limit on blobs.
  await page.setContent('<input type="file" multiple>');
  await page.setInputFiles("input", system.files);
  await page.evaluate(async () => {
    const { AsyncDuckDB, DuckDBDataProtocol, VoidLogger } = await import("/bundled/duckdb-browser.js");
    const database = new AsyncDuckDB(new VoidLogger(), globalThis.worker);
    await database.instantiate(new URL("/duckdb/duckdb-eh.wasm", location.href).href);
    for (const file of document.querySelector("input").files) {
      await database.registerFileHandle(file.name, file, DuckDBDataProtocol.BROWSER_FILEREADER, true);
    }
    const connection = await database.connect();
    globalThis.rowsOf = async (sql) => (await connection.query(sql)).toArray().map((row) => row.toJSON());
  });
  return () => worker.evaluate(() => globalThis.engineMemory.buffer.byteLength);
}
