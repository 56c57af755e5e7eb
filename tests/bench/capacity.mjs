// Carries out capacity.py's plan, read as JSON from stdin. Prints the readings as JSON.

import { join } from "node:path";
import { json } from "node:stream/consumers";
import { launchWithProfile, serve, SITE } from "../browser/harness.mjs";

const plan = await json(process.stdin);

const server = await serve({ "/": SITE, "/data/": plan.data });
try {
  const context = await launchWithProfile(join(plan.scratch, "profile"));
  try {
    const page = await context.newPage();
    await page.goto(server.blankUrl);
    process.stdout.write(JSON.stringify(await page.evaluate(attempt, plan)));
  } finally {
    await context.close();
  }
} finally {
  await server.close();
}

/** In the page. Runs steps until one fails, then checks the tables that the others made. */
async function attempt({ steps, checks }) {
  const { Lakehouse } = await import("/mlv.js");
  const lake = await Lakehouse.open({ storage: "browser" });
  const result = { seconds: {}, answers: {}, memoryBytes: 0 };
  for (const [step, text] of Object.entries(steps)) {
    const started = performance.now();
    try {
      await lake.sql(text.replace("{origin}", location.origin));
      result.seconds[step] = (performance.now() - started) / 1000;
    } catch (error) {
      result.failure = { step, class: error.class, message: error.message };
    }
    // A crash leaves a new worker, with a small memory.
    result.memoryBytes = Math.max(result.memoryBytes, await lake.memoryBytes());
    if (result.failure) break;
  }
  for (const table of Object.keys(checks).filter((table) => table in result.seconds)) {
    result.answers[table] = (await lake.sql(checks[table])).resultSets[0].rows[0].fingerprint;
  }
  return { ...result, storedBytes: (await navigator.storage.estimate()).usage };
}
