// The licences of other people's code that the site and the command carry.

import { execFileSync } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const LICENCE_FILE = /^(licen[cs]e|copying|notice)/i;

/** Each text comes once, under the packages that have it. */
export async function notices(root, bundledFiles) {
  const owners = new Map();
  for (const { title, folder, licence } of [...scripts(root, bundledFiles), ...crates(root)]) {
    const entries = await readdir(folder, { withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name));
    const texts = await Promise.all(files.map((file) => readFile(join(folder, file.name), "utf8")));
    for (const text of texts.length > 0 ? texts : [`Published under ${licence}, with no licence file.`]) {
      owners.set(text.trim(), [...(owners.get(text.trim()) ?? []), title]);
    }
  }
  return [...owners].map(([text, titles]) => `${titles.join(", ")}\n\n${text}\n`).join(`\n${"=".repeat(80)}\n\n`);
}

function scripts(root, bundledFiles) {
  const names = new Set(bundledFiles.flatMap((file) => file.match(/(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/) ?? []));
  return [...names].sort().map((name) => ({ title: name, folder: join(root, "node_modules", name) }));
}

/** Of every build, which is more than any one holds. */
function crates(root) {
  const options = ["metadata", "--locked", "--all-features", "--format-version=1"];
  const { packages } = JSON.parse(execFileSync("cargo", options, { cwd: root, maxBuffer: Infinity }).toString());
  return packages
    .filter((crate) => crate.source)
    .map((crate) => ({
      title: `${crate.name} ${crate.version}`,
      folder: dirname(crate.manifest_path),
      licence: crate.license,
    }));
}
