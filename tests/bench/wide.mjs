// Runs the steps on stdin through mlv.js, for wide_clients.py. Prints their seconds as JSON, and saves lake.zip.
/* global lake */

import { join } from "node:path";
import { json } from "node:stream/consumers";
import { launchWithProfile, serve, SITE } from "../browser/harness.mjs";

const folder = process.argv[2];
const steps = await json(process.stdin);

const server = await serve({ "/": SITE });
try {
  const context = await launchWithProfile(join(folder, "profile"));
  process.stdout.write(JSON.stringify(await measure(await context.newPage()).finally(() => context.close())));
} finally {
  await server.close();
}

async function measure(page) {
  await page.goto(server.blankUrl);
  await page.evaluate(async () => {
    const { Lakehouse } = await import("/mlv.js");
    window.lake = await Lakehouse.open({ storage: "browser" });
  });
  const seconds = {};
  for (const [name, step] of Object.entries(steps)) {
    seconds[name] = await page.evaluate(timed, step).catch((cause) => Promise.reject(new Error(name, { cause })));
  }
  const [download] = await Promise.all([page.waitForEvent("download", { timeout: 0 }), page.evaluate(saveZip)]);
  await download.saveAs(join(folder, "lake.zip"));
  return seconds;
}

/** In the page. */
async function timed(step) {
  await lake.sql("RESET");
  const started = performance.now();
  if (typeof step === "string") {
    await lake.sql(step);
  } else if (step.type === "export") {
    await lake.exportZip(step);
  } else {
    const { error } = await lake.request(step);
    if (error) throw new Error(error.message);
  }
  return (performance.now() - started) / 1000;
}

/** In the page. */
async function saveZip() {
  const href = URL.createObjectURL(new Blob([await lake.exportZip({ published: true })]));
  Object.assign(document.createElement("a"), { href, download: "lake.zip" }).click();
}
