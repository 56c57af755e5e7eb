// What a person does in the playground, and what they see.

import assert from "node:assert/strict";
import { join } from "node:path";

export const settled = (page) => page.locator('.app[aria-busy="false"]').waitFor({ timeout: 60_000 });
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const node = (page, name) => page.locator(`.node[data-name="${name}"]`);
export const listed = (page, name) => page.locator(".explorer .row", { hasText: name });
export const column = (page, number) => page.locator(`.grid td:nth-child(${number})`).allTextContents();
export const tab = (page, name) => page.getByRole("tab", { name }).click();
export const script = (page) => page.getByLabel("SQL editor").textContent();
export const seen = (within, text) => within.getByText(text).first().waitFor();

/** Opens the playground in a tab, and fails the test if the page throws. */
export async function visit(t, page, { prepare = () => {}, query = "", url = `/some/where/${query}` } = {}) {
  const crashes = [];
  page.on("pageerror", (error) => crashes.push(error));
  t.after(() => assert.deepEqual(crashes, []));
  await prepare(page);
  await page.goto(new URL(url, page.url()).href);
  await settled(page);
  return page;
}

export async function reload(page) {
  await page.reload();
  await settled(page);
}

/** Clicks something that loads the page anew. */
export async function reloadBy(page, target) {
  await Promise.all([page.waitForEvent("load"), target.click()]);
  await settled(page);
}

export async function press(page, name, within = page) {
  await button(within, name).click();
  await settled(page);
}

export async function type(page, sql) {
  await page.getByLabel("SQL editor").click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(sql);
}

export async function run(page, sql) {
  await type(page, sql);
  await press(page, "Run");
}

/** Runs SQL that must succeed, and resolves with the first column of its last result. */
export async function shown(page, sql) {
  await run(page, sql);
  assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
  return column(page, 1);
}

export async function drop(page, name, contents) {
  const dataTransfer = await page.evaluateHandle(
    ([name, contents]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([contents], name));
      return transfer;
    },
    [name, contents],
  );
  await page.dispatchEvent(".app", "dragenter", { dataTransfer });
  await page.locator(".drop:visible").dispatchEvent("drop", { dataTransfer });
  await settled(page);
}

/** Opens the Lake menu, if that is where the button is. */
async function reach(page, name) {
  if (await page.locator(".menu button", { hasText: new RegExp(`^${name}`) }).count()) {
    await page.locator(".menu summary").click();
  }
}

/** Presses a button that saves a file, and resolves with the file's path in `folder`. */
export async function download(page, name, folder) {
  await reach(page, name);
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  const path = join(folder, file.suggestedFilename());
  await file.saveAs(path);
  return path;
}

export async function pick(page, name, path) {
  await reach(page, name);
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, name).click()]);
  await chooser.setFiles(path);
}
