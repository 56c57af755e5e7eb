// The sample pipeline that every part of a release has to run: the playground's shop.

import assert from "node:assert/strict";
import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { column, run } from "../browser/person.mjs";
import { output, REPOSITORY } from "./installed.mjs";

export const SHOP = join(REPOSITORY, "www/samples/shop");

/** gold.revenue_by_day, as DuckDB computes it from the same files. */
export const REVENUE = [
  ["2026-03-01", 7, 267.2],
  ["2026-03-02", 8, 201.4],
  ["2026-03-03", 5, 355.5],
  ["2026-03-04", 7, 526.6],
  ["2026-03-05", 10, 587.7],
  ["2026-03-06", 7, 495.1],
  ["2026-03-07", 7, 403.5],
  ["2026-03-08", 10, 743.35],
  ["2026-03-09", 6, 207.95],
  ["2026-03-10", 9, 592],
  ["2026-03-11", 9, 456.6],
  ["2026-03-12", 9, 565.4],
  ["2026-03-13", 11, 513.7],
  ["2026-03-14", 11, 902.05],
];

export const ONE_MORE_ORDER = `
  INSERT INTO bronze.orders VALUES (2001, 1, TIMESTAMP '2026-03-15 09:00:00', 'cocoa', 2, 12.25);
  REFRESH MATERIALIZED LAKE VIEWS;
  SELECT * FROM gold.revenue_by_day ORDER BY day`;
export const REVENUE_AFTER = [...REVENUE, ["2026-03-15", 1, 24.5]];

/** Builds the shop in the folder's `lake` with this command, and checks its rows. */
export async function buildShop(folder, mlv) {
  await cp(SHOP, join(folder, "lake/Files/shop"), { recursive: true });
  const scripts = await Promise.all(["bronze.sql", "pipeline.sql"].map((file) => readFile(join(SHOP, file), "utf8")));
  assert.deepEqual(await commandRows(folder, mlv, scripts.join("\n")), REVENUE);
}

export async function commandRows(folder, mlv, sql) {
  const { resultSets } = JSON.parse(await output(folder, mlv, "--format", "json", "sql", sql));
  return resultSets.at(-1).rows.map(Object.values);
}

/** The days, orders and revenue in a playground's grid. */
export async function shownRevenue(page) {
  const [days, orders, revenue] = await Promise.all([1, 2, 3].map((number) => column(page, number)));
  return days.map((day, row) => [day, Number(orders[row]), Number(revenue[row])]);
}

/** Adds an order in a playground that is on the shop, and checks that it reaches the last view. */
export async function orderIn(page) {
  await run(page, ONE_MORE_ORDER);
  assert.deepEqual(await shownRevenue(page), REVENUE_AFTER);
}
