// Starts the playground's own page.

import { Lakehouse } from "./mlv.js";

try {
  // A page on a server uses the server's engine.
  if (!document.querySelector("meta[name=mlv-server]")) Lakehouse.preload();
  const content = fetch("content.json").then((response) => response.text());
  const ui = await import("./ui/mlv_ui.js");
  await ui.default();
  ui.start(await content);
} catch (error) {
  document.body.textContent = `The playground could not start: ${String(error)}`;
}
