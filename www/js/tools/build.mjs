// Bundles the library, its worker and the editor into a folder that is also the `mlv` npm package.

import { copyFile, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { generateDtsBundle } from "dts-bundle-generator";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const NOTICES = "third-party-js.txt";

if (process.argv.length !== 3) {
  console.error("usage: npm run build -- OUTDIR");
  process.exit(2);
}
const outdir = resolve(process.argv[2]);

const { metafile } = await build({
  absWorkingDir: ROOT,
  entryPoints: ["www/js/mlv.ts", "www/js/worker.ts", "www/js/editor.ts"],
  external: ["*/mlv_engine.js"],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
});
await writeFile(join(outdir, NOTICES), await licencesOf(Object.keys(metafile.inputs)));
await writeFile(join(outdir, "mlv.d.ts"), declarations());
await writeFile(join(outdir, "package.json"), `${JSON.stringify(await manifest(), null, 2)}\n`);
await copyFile(join(ROOT, "LICENSE"), join(outdir, "LICENSE"));

async function licencesOf(bundledFiles) {
  const packages = new Set(bundledFiles.flatMap((file) => file.match(/(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/) ?? []));
  const licenceOf = async (name) => `${name}\n\n${await readFile(join(ROOT, "node_modules", name, "LICENSE"), "utf8")}`;
  return (await Promise.all([...packages].sort().map(licenceOf))).join("\n\n");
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
    exports: { ".": { types: "./mlv.d.ts", default: "./mlv.js" } },
    files: ["mlv.js", "mlv.d.ts", "worker.js", "engine/*.js", "engine/*.wasm", NOTICES],
  };
}
