// Completes a site whose two wasm modules are built: its scripts, pages, content and offline copy.
// The folder is also the `mlv` npm package.

import { createHash } from "node:crypto";
import { copyFile, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { generateDtsBundle } from "dts-bundle-generator";
import { build } from "esbuild";
import { readContent } from "./content.mjs";
import { notices } from "./notices.mjs";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const NOTICES = "third-party.txt";
const COPIED = ["index.html", "embed.html", "style.css", "icon.svg", "manifest.json"];
const SCRIPTS = ["mlv", "worker", "app", "boot", "embed", "embed-live", "embed-frame"];
const ENGINE = ["engine/mlv_engine.js", "engine/mlv_engine_bg.wasm"];
const UI = ["ui/mlv_ui.js", "ui/mlv_ui_bg.wasm"];

if (process.argv.length !== 3) {
  console.error("usage: npm run build -- OUTDIR");
  process.exit(2);
}
const outdir = resolve(process.argv[2]);

const define = {
  MLV_BUILD_ID: JSON.stringify(await buildId()),
  MLV_ENGINE_BYTES: String((await stat(join(outdir, ENGINE[1]))).size),
};
await Promise.all(COPIED.map((file) => copyFile(join(ROOT, "www", file), join(outdir, file))));
await writeFile(join(outdir, "content.json"), JSON.stringify(await readContent(join(ROOT, "www"))));
const { metafile } = await bundle(SCRIPTS, define);
const offline = [...COPIED, ...SCRIPTS.map((name) => `${name}.js`), ...ENGINE, ...UI, "content.json"];
const integrities = await Promise.all(
  offline.map(async (file) => [file, `sha256-${await digest([join(outdir, file)])}`]),
);
await bundle(["service-worker"], { ...define, SITE_FILES: JSON.stringify(Object.fromEntries(integrities)) }, "iife");
await writeFile(join(outdir, NOTICES), await notices(ROOT, Object.keys(metafile.inputs)));
await writeFile(join(outdir, "mlv.d.ts"), declarations());
await writeFile(join(outdir, "package.json"), `${JSON.stringify(await manifest(), null, 2)}\n`);
await copyFile(join(ROOT, "LICENSE"), join(outdir, "LICENSE"));

function bundle(names, define, format = "esm") {
  return build({
    absWorkingDir: ROOT,
    entryPoints: names.map((name) => `www/js/${name}.ts`),
    // The UI imports mlv.js too, and one copy must know of the shared worker.
    external: ["*/mlv_engine.js", "*/mlv_ui.js", "./mlv.js"],
    loader: { ".css": "text" },
    outdir,
    bundle: true,
    minify: true,
    format,
    target: "es2022",
    legalComments: "none",
    metafile: true,
    define,
  });
}

async function digest(files) {
  const hash = createHash("sha256");
  for (const file of files) hash.update(await readFile(file));
  return hash.digest("base64");
}

/** Of everything that the site is made from. */
async function buildId() {
  const entries = await readdir(join(ROOT, "www"), { recursive: true, withFileTypes: true });
  const sources = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const built = [...ENGINE, ...UI].map((file) => join(outdir, file));
  return (await digest([...sources.sort(), ...built, join(ROOT, "package-lock.json")])).slice(0, 16);
}

function declarations() {
  const entry = { filePath: join(ROOT, "www/js/mlv.ts"), output: { noBanner: true, exportReferencedTypes: false } };
  return generateDtsBundle([entry], { preferredConfigPath: join(ROOT, "tsconfig.json") })[0];
}

async function manifest() {
  const { version, license } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  return {
    name: "mlv",
    version,
    description: "Materialized Lake Views, Spark SQL and Delta tables in the browser",
    license,
    type: "module",
    types: "./mlv.d.ts",
    exports: { ".": { types: "./mlv.d.ts", default: "./mlv.js" }, "./embed.js": "./embed.js" },
    files: ["mlv.js", "mlv.d.ts", "worker.js", "embed.js", "embed-live.js", "app.js", ...ENGINE, ...UI, NOTICES],
  };
}
