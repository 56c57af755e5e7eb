// The playground by keyboard, to assistive software and on a phone.
/* global axe */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import axeCore from "axe-core";
import { SUITE, useSite } from "./fixture.mjs";
import { button, column, node, settled, visit } from "./person.mjs";
import { SCREENS } from "./screens.mjs";

const newTab = useSite();

describe("every screen", SUITE, () => {
  for (const [width, colorScheme] of [
    [1440, "light"],
    [390, "dark"],
  ]) {
    test(`fits ${width} pixels, and has no serious fault for axe, in ${colorScheme}`, async (t) => {
      const page = await newTab(t, { viewport: { width, height: 900 }, colorScheme, reducedMotion: "reduce" });
      await visit(t, page, { prepare: () => page.addInitScript(axeCore.source) });
      const faults = [];
      for (const [screen, open] of Object.entries(SCREENS)) {
        await open(page);
        const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
        const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
        faults.push(...serious.map(({ id, nodes }) => `${screen}: ${id} at ${nodes[0].target}`));
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
          faults.push(`${screen}: wide`);
      }
      assert.deepEqual(faults, []);
    });
  }
});

test("the keyboard alone edits, runs, sorts, and uses the graph, the pages and a dialog", SUITE, async (t) => {
  const page = await visit(t, await newTab(t));
  const use = async (target, ...keys) => {
    for (let presses = 0; !(await target.evaluate((it) => it === document.activeElement)); presses++) {
      assert.ok(presses < 150, `Tab never reaches ${target}`);
      await page.keyboard.press("Tab");
    }
    for (const key of keys) await page.keyboard.press(key);
    await settled(page);
  };
  await use(page.getByLabel("SQL editor"), "ControlOrMeta+A");
  await page.keyboard.insertText("SELECT explode(array(2, 1)) AS n;");
  await use(page.getByLabel("SQL editor"), "ControlOrMeta+Enter");
  await use(node(page, "silver.sales"), "Enter");
  await use(page.locator(".grid th button"), "Space");
  await page.locator(".grid tr:first-child td", { hasText: "1" }).waitFor();
  await use(button(page, "Share"), "Enter", "Escape");
  await use(page.getByRole("tab", { name: "Workspace" }), "ArrowRight");
  await page.getByLabel("Versions").waitFor();
  await use(page.getByRole("tab", { name: "Inspector" }), "ArrowLeft");
  await use(button(page, "Dropped rows"), "Enter");
  assert.equal((await column(page, 1)).length, 5);
});
