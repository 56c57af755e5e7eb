// Presses "+30 days" in the playground for simulation.py, with a profile in the given folder. Prints JSON.
/* global readings */

import { join } from "node:path";
import { launchWithProfile, serve, SITE } from "../browser/harness.mjs";
import { button, reload, settled, shown } from "../browser/person.mjs";

const DAY_MS = 86_400_000;
const PATIENCE_MS = 900_000;

const server = await serve({ "/": SITE });
try {
  const context = await launchWithProfile(join(process.argv[2], "profile"));
  process.stdout.write(JSON.stringify(await measure(await context.newPage()).finally(() => context.close())));
} finally {
  await server.close();
}

async function measure(page) {
  await page.goto(server.origin);
  await settled(page);
  const jump = await button(page, "+30 days").elementHandle();
  await jump.evaluate(watch);
  await jump.click();
  // Polled seldom, since looking is work for the main thread too.
  await page.waitForFunction(() => readings.endedAt, undefined, { timeout: PATIENCE_MS, polling: 500 });
  const { clock, endedAt, longestStallMs } = await page.evaluate(() => readings);

  // Only what was stored counts.
  await reload(page);
  const count = "SELECT count(*) FROM sys.runs WHERE schedule = 'hourly' AND status = 'Completed'";
  return {
    completed: Number(await shown(page, count)),
    seconds: (endedAt - clock[0].at) / 1000,
    longestStallMs,
    daySeconds: Array.from({ length: 30 }, (_, day) => (reached(clock, day + 1) - reached(clock, day)) / 1000),
  };
}

/** When the clock had moved by so many days, between the two readings on either side. */
function reached(clock, days) {
  const time = clock[0].time + days * DAY_MS;
  const index = clock.findIndex((reading, index) => index > 0 && reading.time >= time);
  if (index < 0) throw new Error(`The clock did not reach day ${days}.`);
  const [before, after] = [clock[index - 1], clock[index]];
  return before.at + ((after.at - before.at) * (time - before.time)) / (after.time - before.time);
}

/** In the page. From the click until the page is idle, notes each time that the clock shows, and the longest stall. */
function watch(jump) {
  const [app, face] = [document.querySelector(".app"), document.querySelector(".clock time")];
  const readings = (window.readings = { clock: [], longestStallMs: 0 });
  const readClock = () => {
    const time = Date.parse(face.dateTime);
    if (time !== readings.clock.at(-1)?.time) readings.clock.push({ at: performance.now(), time });
  };
  const start = () => {
    readClock();
    new MutationObserver(readClock).observe(face, { attributes: true });
    let last = performance.now();
    const timer = setInterval(() => {
      const now = performance.now();
      readings.longestStallMs = Math.max(readings.longestStallMs, now - last);
      last = now;
      if (app.ariaBusy === "true") return;
      readings.endedAt = now;
      clearInterval(timer);
    }, 10);
  };
  jump.addEventListener("click", start, { capture: true });
}
