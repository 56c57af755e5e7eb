/* global editor, heard, importFromSite */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SUITE, useSite } from "./fixture.mjs";

const newTab = useSite();

async function tabWithEditor(t, doc) {
  const page = await newTab(t);
  await page.evaluate(async (doc) => {
    const { createEditor } = await importFromSite("app.js");
    document.body.style.height = "300px";
    window.heard = [];
    window.editor = createEditor(document.body, {
      doc,
      onChange: (text) => heard.push(text),
      onCommand: (command) => heard.push(command),
    });
    editor.focus();
  }, doc);
  return page;
}

describe("the editor", SUITE, () => {
  test("reports edits and runs, and undoes setText in one step", async (t) => {
    const page = await tabWithEditor(t, "1");
    assert.equal((await page.locator(".cm-editor").boundingBox()).height, 300);
    await page.evaluate(() => {
      editor.insert("😀");
      editor.setText("other");
    });
    const textbox = page.getByRole("textbox", { name: "SQL editor" });
    for (const key of ["z", "Enter", "a"]) await textbox.press(`ControlOrMeta+${key}`);
    assert.deepEqual(await page.evaluate(() => editor.selection()), { from: 0, to: 3, text: "😀1" });
    await textbox.press("ControlOrMeta+/");
    assert.deepEqual(await page.evaluate(() => heard), ["😀1", "other", "😀1", "run", "-- 😀1"]);
  });

  test("colours Spark's tokens from the page's variables", async (t) => {
    const page = await tabWithEditor(t, "REFRESH MATERIALIZED LAKE VIEW `from` 'it\\'s' \"b\" 12 BIGINT -- note");
    const tokens = await page.evaluate(() => {
      const kinds = ["text", "code-keyword", "code-string", "code-number", "code-type", "code-comment"];
      kinds.forEach((kind, index) => document.body.style.setProperty(`--${kind}`, `rgb(${index}, 0, 0)`));
      const kindOf = (span) => kinds[getComputedStyle(span).color.match(/\d/)[0]];
      return [...document.querySelectorAll(".cm-line > span")].map((span) => [span.textContent, kindOf(span)]);
    });
    assert.deepEqual(tokens, [
      ...["REFRESH", "MATERIALIZED", "LAKE", "VIEW"].map((word) => [word, "code-keyword"]),
      ["`from`", "text"],
      ["'it\\'s'", "code-string"],
      ['"b"', "code-string"],
      ["12", "code-number"],
      ["BIGINT", "code-type"],
      ["-- note", "code-comment"],
    ]);
  });

  test("scrolls to an error, shows its message as text, and clears it on an edit", async (t) => {
    const page = await tabWithEditor(t, `${"\n".repeat(500)}SELECT nope`);
    const underline = page.locator(".cm-lintRange-error");
    await page.evaluate(() => editor.showError(507, 9999, "No <b>nope</b>"));
    assert.equal(await underline.textContent(), "nope");
    await underline.hover();
    assert.equal(await page.locator(".cm-diagnosticText").textContent(), "No <b>nope</b>");
    await page.evaluate(() => editor.insert(" "));
    assert.equal(await underline.count(), 0);
  });

  test("marks an error that has no width", async (t) => {
    const page = await tabWithEditor(t, "SELECT");
    await page.evaluate(() => editor.showError(50, 50, "Unexpected end"));
    assert.equal(await page.locator(".cm-lintPoint").count(), 1);
    await page.evaluate(() => editor.clearError());
    assert.equal(await page.locator(".cm-lintPoint").count(), 0);
  });

  test("completes tables and columns", async (t) => {
    const page = await tabWithEditor(t, "");
    const schemas = { dbo: { shops: ["id"] }, silver: { orders: ["amount", "order id"] } };
    await page.evaluate((json) => editor.setSchemaJson(json), JSON.stringify(schemas));
    const completions = async (typed, awaited) => {
      await page.keyboard.type(typed);
      await page.getByRole("option", { name: awaited }).waitFor();
      return page.getByRole("option").allTextContents();
    };
    assert.deepEqual(await completions("SELECT * FROM shop", "shops"), ["shops"]);
    assert.deepEqual(await completions("s, silver.orders o WHERE o.", "amount"), ["amount", "order id"]);
  });
});
