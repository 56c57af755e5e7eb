// Starts the playground's own page.

import { Lakehouse } from "./mlv.js";

const needsEngine = !document.querySelector("meta[name=mlv-server]");
// A first download of the engine would hold up the editor's, so it comes after.
const hasOfflineCopy = Boolean(navigator.serviceWorker?.controller);

try {
  if (needsEngine && hasOfflineCopy) Lakehouse.preload();
  const content = fetch("content.json").then((response) => response.text());
  const ui = await import("./ui/mlv_ui.js");
  await ui.default();
  if (needsEngine) Lakehouse.preload();
  ui.start(await content);
} catch (error) {
  document.body.textContent = `The playground could not start: ${String(error)}`;
}
