import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { serveFolders } from "../../www/js/tools/static-server.mjs";

/** The built site under test. */
export const SITE = process.env.MLV_SITE ?? fileURLToPath(new URL("../../dist/site", import.meta.url));

/** The command that goes with it. */
export const MLV_BIN = process.env.MLV_BIN ?? fileURLToPath(new URL("../../dist/bin/mlv", import.meta.url));

const CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/**
 * Serves folders on a free port of 127.0.0.1. `dirs` maps a URL prefix, such as "/" or "/data/", to a folder.
 * Resolves with `{ origin, blankUrl, close() }`; `blankUrl` is an empty page on that origin.
 */
export async function serve(dirs) {
  const server = await serveFolders({ ...dirs, "/_pages/": fileURLToPath(new URL("pages", import.meta.url)) }, 0);
  return { ...server, blankUrl: `${server.origin}/_pages/blank.html` };
}

/** Starts headless Chromium, and resolves with Playwright's `Browser`. `options` go to Playwright. */
export function launch(options = {}) {
  return chromium.launch(launchOptions(options));
}

/**
 * Like `launch`, but resolves with a `BrowserContext` whose storage is on disk in `profileDir`, as a user's is.
 * The contexts of `launch` are private windows, which keep IndexedDB in memory.
 */
export function launchWithProfile(profileDir, options = {}) {
  return chromium.launchPersistentContext(profileDir, launchOptions(options));
}

function launchOptions({ args = [], ...options }) {
  return { executablePath: programOnPath("CHROMIUM", CHROMIUM_NAMES), args: [...OFFLINE_FLAGS, ...args], ...options };
}

export function programOnPath(variable, names) {
  const folders = process.env.PATH.split(delimiter);
  const found =
    process.env[variable] ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on PATH. Install it, or set ${variable} to its path.`);
  return found;
}
