// Starts the playground's own page.

try {
  const content = fetch("content.json").then((response) => response.text());
  const ui = await import("./ui/mlv_ui.js");
  await ui.default();
  ui.start(await content);
} catch (error) {
  document.body.textContent = `The playground could not start: ${String(error)}`;
}

export {};
