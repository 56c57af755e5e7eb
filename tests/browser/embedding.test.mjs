// <mlv-playground> on pages of another origin than the site's.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { after, before, describe, test } from "node:test";
import { SUITE, useHostedFolder, useSite } from "./fixture.mjs";
import { serve, SITE } from "./harness.mjs";
import { button, column, press, seen, settled } from "./person.mjs";

const newTab = useSite();
const scratch = useHostedFolder();
let host;
before(async () => (host = await serve({ "/": scratch.path() })));
after(() => host.close());

/** `body` and `head` are given the site's address. */
async function hostPage(t, body, { head = () => "", prepare = () => {} } = {}) {
  const page = await newTab(t);
  const site = new URL("/some/where/", page.url()).href;
  const html = `<!doctype html>${head(site)}<script type="module" src="${site}embed.js"></script>${body(site)}`;
  await writeFile(scratch.path("page.html"), html);
  const [fetched, faults] = [[], []];
  page.context().on("request", (request) => fetched.push(request.url().replace(site, "")));
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => /Content Security/.test(message.text()) && faults.push(message.text()));
  t.after(() => assert.deepEqual(faults, []));
  await prepare(page);
  await page.goto(`${host.origin}/page.html`);
  return { page, fetched, examples: page.locator("mlv-playground") };
}

async function started(example) {
  await press(example, "Run");
  return column(example, 1);
}

describe("an embedded playground", SUITE, () => {
  test("takes linked SQL, hidden set-up, data files, panels, a theme and a height, and can be read-only", async (t) => {
    await writeFile(scratch.path("linked.csv"), "n\n10\n");
    await writeFile(scratch.path("view.sql"), "CREATE MATERIALIZED LAKE VIEW v AS SELECT sum(n) AS n FROM t; TABLE v");
    const { page, examples } = await hostPage(
      t,
      () => `<mlv-playground src="view.sql" data="Files/in/a.csv=linked.csv" panels="editor lineage results"
                             theme="dark" height="400" readonly autorun>
        <script type="text/plain" data-file="Files/in/b.csv">n\n5</script>
        <script type="text/plain" data-setup>
          CREATE TABLE t (n INT); COPY INTO t FROM 'Files/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')
        </script>
      </mlv-playground>`,
    );
    await settled(examples);
    assert.deepEqual(await column(examples, 1), ["15"]);
    assert.equal(await examples.locator(".node").count(), 2);
    assert.equal((await examples.boundingBox()).height, 400);
    const editor = examples.getByLabel("SQL editor");
    assert.equal(await editor.evaluate((it) => getComputedStyle(it).colorScheme), "dark");
    await editor.click();
    await page.keyboard.type("typed");
    assert.doesNotMatch(await editor.textContent(), /typed|COPY INTO/);
  });

  test("is one of ten that load when needed, share a download and a worker, and share only a named lake", async (t) => {
    const example = (_, at) => `<mlv-playground ${at < 2 ? 'lake="pair"' : ""}>
      CREATE TABLE IF NOT EXISTS t (n INT); INSERT INTO t VALUES (${at}); SELECT n FROM t ORDER BY n</mlv-playground>`;
    const { page, fetched, examples } = await hostPage(t, () => Array.from({ length: 10 }, example).join(""));
    await button(examples.last(), "Run").waitFor();
    assert.deepEqual(
      fetched.filter((url) => !url.startsWith(host.origin)),
      ["embed.js"],
    );
    for (const [at, one] of (await examples.all()).entries()) {
      assert.deepEqual(await started(one), at === 1 ? ["0", "1"] : [String(at)]);
    }
    assert.equal(page.workers().length, 1);
    assert.deepEqual(fetched.filter((url) => url.endsWith(".wasm")).sort(), [
      "engine/mlv_engine_bg.wasm",
      "ui/mlv_ui_bg.wasm",
    ]);
  });

  test("works with storage blocked, under the least content policy", async (t) => {
    const policy = (site) =>
      `default-src 'none'; script-src ${site} 'wasm-unsafe-eval'; connect-src ${site}; worker-src blob: ${site}`;
    const blockStorage = () => {
      const get = () => {
        throw new DOMException("Access is denied.", "SecurityError");
      };
      for (const name of ["localStorage", "sessionStorage", "indexedDB", "caches"]) {
        Object.defineProperty(window, name, { get });
      }
    };
    const { examples } = await hostPage(
      t,
      () => `<mlv-playground panels="editor lineage results">
        CREATE MATERIALIZED LAKE VIEW v AS SELECT '&lt;b>x&lt;/b>' AS cell; TABLE v</mlv-playground>`,
      {
        head: (site) => `<meta http-equiv="Content-Security-Policy" content="${policy(site)}">`,
        prepare: (page) => page.addInitScript(blockStorage),
      },
    );
    assert.deepEqual(await started(examples), ["<b>x</b>"]);
  });

  test("neither takes the page's styles nor gives it any", async (t) => {
    const { page, examples } = await hostPage(
      t,
      () => `<p class="panel error">Outside</p><mlv-playground>SELECT 1</mlv-playground>`,
      { head: () => "<style>* { color: rgb(1, 2, 3); letter-spacing: 9px } td { display: none }</style>" },
    );
    const style = (element) => {
      const { color, letterSpacing, backgroundColor, border } = getComputedStyle(element);
      return { color, letterSpacing, backgroundColor, border };
    };
    const outside = await page.getByText("Outside").evaluate(style);
    await started(examples);
    assert.deepEqual(await page.getByText("Outside").evaluate(style), outside);
    await examples.locator("td").waitFor();
    const inside = await examples.locator("td").evaluate(style);
    assert.deepEqual([inside.letterSpacing, inside.color === outside.color], ["normal", false]);
  });

  test("names a file that is missing, and a set-up that fails", async (t) => {
    const { examples } = await hostPage(
      t,
      () => `<mlv-playground src="nope.sql" autorun></mlv-playground>
             <mlv-playground autorun><p data-setup>TABLE nope</p>SELECT 1</mlv-playground>`,
    );
    await seen(examples.first().getByRole("alert"), "nope.sql could not be fetched: status 404");
    await seen(examples.last().getByRole("alert"), "set-up failed");
  });

  test("has an iframe form", async (t) => {
    const options = new URLSearchParams({ "setup-sql": "CREATE TABLE t AS SELECT 6 AS n", sql: "SELECT n * 7 FROM t" });
    const { page } = await hostPage(t, (site) => `<iframe height="400" src="${site}embed.html#${options}"></iframe>`);
    assert.deepEqual(await started(page.frameLocator("iframe")), ["42"]);
  });
});

describe("a documentation site", SUITE, () => {
  const GENERATORS = { mdbook: ["src", "book"], mkdocs: ["docs", "site"] };
  for (const [generator, [source, output]] of Object.entries(GENERATORS)) {
    test(`built by ${generator} runs its example, and leaves typed keys to the editor`, async (t) => {
      const folder = scratch.path(generator);
      await cp(fileURLToPath(new URL(`../../examples/${generator}`, import.meta.url)), folder, { recursive: true });
      await mkdir(`${folder}/${source}/mlv`);
      await cp(SITE, `${folder}/${source}/mlv`, { recursive: true });
      await promisify(execFile)(generator, ["build"], { cwd: folder });

      const page = await newTab(t);
      await page.route(
        (url) => url.origin !== host.origin,
        (route) => route.abort(),
      );
      await page.goto(`${host.origin}/${generator}/${output}/`);
      const example = page.locator("mlv-playground");
      assert.deepEqual(await started(example), ["cocoa", "tea"]);
      await example.getByLabel("SQL editor").click();
      await page.keyboard.press("ControlOrMeta+A");
      await page.keyboard.type("select 's/n?p'");
      assert.deepEqual(await started(example), ["s/n?p"]);
    });
  }
});
