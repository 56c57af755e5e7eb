// Each screen of the playground, reached from the one before.

import { button, node, press, reloadBy, run, tab } from "./person.mjs";

const pageCalled = (name, awaited) => async (page) => {
  await tab(page, name);
  await page.locator(awaited).first().waitFor();
};

const opened = (opener) => async (page) => {
  await page.keyboard.press("Escape");
  await opener(page).click();
};

export const SCREENS = {
  workspace: (page) => button(page, "Chart").click(),
  async details(page) {
    await node(page, "silver.sales").click();
    await button(page, "amount").click();
    await button(page, "Profile").click();
    await page.locator(".profiles .axis").first().waitFor();
  },
  error: (page) => run(page, "ADVANCE CLOCK BY INTERVAL 3 HOURS; SELECT prodcut FROM bronze.orders"),
  inspector: pageCalled("Inspector", ".inspector .grid"),
  monitor: pageCalled("Monitor", ".runs summary"),
  health: pageCalled("Health", ".page button"),
  schedules: pageCalled("Schedules", ".page button"),
  menu: (page) => page.locator(".menu summary").click(),
  lakes: opened((page) => button(page, "Shop ▾")),
  share: opened((page) => button(page, "Share")),
  lessons: opened((page) => button(page, "Lessons")),
  async lesson(page) {
    await reloadBy(page, page.getByRole("dialog").getByRole("link").nth(1));
    await press(page, "Run");
    await button(page, "Hint").click();
    await button(page, "Check").click();
    await page.locator(".verdict").waitFor();
  },
};
