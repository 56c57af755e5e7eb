// The manual's JavaScript, HTML and lesson. tests/interop/test_docs.py runs its other examples.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import MarkdownIt from "markdown-it";
import { readContent } from "../../www/js/tools/content.mjs";
import { mlv, SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { MLV_BIN, serve, SITE } from "./harness.mjs";
import { button, column, press, reloadBy, run, visit } from "./person.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const under = (folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, path));
const PAGES = [
  "README.md",
  ...under("docs").filter((path) => path.endsWith(".md")),
  ...under("examples").filter((path) => basename(path) === "README.md"),
];
const BLOCKS = PAGES.flatMap((page) =>
  new MarkdownIt()
    .parse(readFileSync(join(ROOT, page), "utf8"), {})
    .filter((token) => token.type === "fence")
    .map((token) => ({ page, place: `${page}:${token.map[0] + 1}`, kind: token.info.trim(), text: token.content })),
);

const newTab = useSite();
const hosted = useHostedFolder();

function blocksOf(kind) {
  const found = BLOCKS.filter((block) => block.kind === kind);
  assert.notEqual(found.length, 0, `The manual has no ${kind} block.`);
  return found;
}

/** Fails before anything is run, if an address would be contacted that the test did not set up. */
function localized(text, standIns) {
  const isKnown = (address) => Object.keys(standIns).some((written) => address.startsWith(written));
  for (const address of text.match(/\b[a-z][a-z0-9]*:\/\/[^\s'"`]*/g) ?? []) {
    assert.ok(isKnown(address), `${address} needs a stand-in on loopback.`);
  }
  return Object.entries(standIns).reduce((text, [written, ours]) => text.replaceAll(written, ours), text);
}

/** A page can connect only to the server that it came from, so that server has the site and the examples too. */
async function startServer(t) {
  const site = mkdtempSync(hosted.path("site"));
  for (const name of readdirSync(SITE)) symlinkSync(resolve(SITE, name), join(site, name));
  const child = spawn(MLV_BIN, ["--lake", `${site}-lake`, "serve", "--port", "0", "--site", site], {
    env: { ...process.env, MLV_TOKEN: undefined },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exited = once(child, "exit");
  t.after(() => (child.kill(), exited));
  const [url] = await once(createInterface({ input: child.stdout }), "line");
  const [origin, token] = url.split("/#token=");
  return { site, origin, token };
}

/** The published lake and the Delta tables that the examples find on other hosts. */
async function otherHosts() {
  const folder = mkdtempSync(hosted.path("hosts"));
  const table = (path) => `CREATE TABLE delta.\`${join(folder, path)}\` AS SELECT 1 AS id`;
  const statements = [table("delta/trips"), table("box/sales"), "CREATE TABLE orders AS SELECT 1 AS id"];
  await mlv(join(folder, "lake"), "sql", [...statements, `PUBLISH LAKE TO '${join(folder, "shop")}'`].join(";"));
  return {
    "https://example.org": hosted.url("plain", basename(folder)),
    "https://acct.blob.core.windows.net": hosted.url("signed", basename(folder)),
    "sv=…&sig=…": "sig=letmein",
  };
}

describe("the manual", SUITE, () => {
  const scripts = blocksOf("js");
  for (const name of new Set(scripts.map(({ page }) => page))) {
    test(`${name}: its JavaScript runs as one module, and gives the values in its comments`, async (t) => {
      const { site, origin, token } = await startServer(t);
      const standIns = { ...(await otherHosts()), "http://127.0.0.1:8080": origin, 'token: "…"': `token: "${token}"` };
      const written = scripts.flatMap(({ page, text }) => (page === name ? text : [])).join("");
      const checked = localized(written, standIns).replace(/^(.+); \/\/ ([[{"\d].*)$/gm, "claims.push([$1, $2]);");
      writeFileSync(join(site, "example.js"), `export const claims = [];\n${checked}`);
      // As a bundler would find the npm package.
      const imports = JSON.stringify({ imports: { mlv: "./mlv.js" } });
      writeFileSync(join(site, "example.html"), `<!doctype html><script type="importmap">${imports}</script>`);

      const page = await newTab(t);
      await page.goto(`${origin}/example.html`);
      const claims = await page.evaluate(async (url) => (await import(url)).claims, `${origin}/example.js`);
      assert.notEqual(claims.length, 0, "No line shows its value in a comment.");
      for (const [given, shown] of claims) assert.deepEqual(given, shown);
    });
  }

  for (const { place, text } of blocksOf("html")) {
    test(`${place}: the embedded example shows rows, under the documented content policy`, async (t) => {
      const policy = BLOCKS.find((block) => block.text.startsWith("script-src ")).text;
      const allowed = text.includes("<iframe") ? "frame-src 'self'" : policy.replaceAll("SITE", "'self'").trim();
      const head = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; ${allowed}">`;
      const folder = mkdtempSync(hosted.path("page"));
      writeFileSync(join(folder, "index.html"), `<!doctype html>${head}${localized(text, {})}`);
      const host = await serve({ "/": folder, "/mlv/": SITE });
      t.after(() => host.close());

      const page = await newTab(t);
      await page.goto(host.origin);
      const example = text.includes("<iframe") ? page.frameLocator("iframe") : page.locator("mlv-playground");
      await press(example, "Run");
      assert.deepEqual(await example.getByRole("alert").allTextContents(), []);
      assert.notDeepEqual(await column(example, 1), []);
    });
  }

  for (const { place, text } of blocksOf("markdown")) {
    test(`${place}: the lesson builds, and only its solution passes`, async (t) => {
      const folder = mkdtempSync(hosted.path("content"));
      mkdirSync(join(folder, "lessons"));
      symlinkSync(join(ROOT, "www/samples"), join(folder, "samples"));
      writeFileSync(join(folder, "lessons/01-example.md"), localized(text, {}));
      const json = await readContent(folder);
      const prepare = (page) => page.route("**/content.json", (route) => route.fulfill({ json }));
      const page = await visit(t, await newTab(t), { prepare, query: "#lesson=example" });

      const passes = async (answer) => {
        await run(page, json.lessons[0][answer]);
        assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
        await button(page, "Check").click();
        return (await page.locator(".verdict").getAttribute("class")).includes("ok");
      };
      assert.deepEqual([await passes("starter"), await passes("solution")], [false, true]);
      await reloadBy(page, button(page, "Start over"));
      assert.equal(await passes("wrong"), false);
    });
  }
});
