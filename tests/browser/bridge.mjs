// Lets another program drive the browser build, with one line of JSON on stdin for one on stdout:
//
//   {"open": "memory" | "browser"}          a fresh, empty lake, with an optional "clock"; answers {}
//   {"reopen": true}                        the same stored lake, in a new engine; answers {}
//   {"request": REQUEST, "bytes": [1, 2]}   answers {"response": RESPONSE, "events": [EVENT]}; bytes are optional
//
// A command that cannot be carried out ends the process, with the reason on stderr.

import { createInterface } from "node:readline";
import { launch, serve, SITE } from "./harness.mjs";

async function answerInPage(line) {
  const { Lakehouse } = await import("/mlv.js");
  const { open, clock, reopen, request, bytes } = JSON.parse(line);
  if (open || reopen) {
    await window.lake?.close();
    if (open) await Lakehouse.delete("lake");
    window.storage = open ?? window.storage;
    if (reopen && window.storage !== "browser") throw new Error("Only a stored lake can be reopened.");
    window.lake = await Lakehouse.open({ storage: window.storage, name: "lake", clock });
    return "{}";
  }
  if (!request || !window.lake) throw new Error(`Expected "open", or a "request" after it: ${line}`);
  const events = [];
  const contents = bytes ? new Uint8Array(bytes) : undefined;
  const response = await window.lake.requestJson(JSON.stringify(request), contents, (event) => events.push(event));
  return `{"response":${response},"events":[${events.join(",")}]}`;
}

const server = await serve({ "/": SITE });
const browser = await launch();
try {
  const page = await browser.newPage();
  await page.goto(server.blankUrl);
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(await page.evaluate(answerInPage, line));
  }
} finally {
  await browser.close();
  await server.close();
}
