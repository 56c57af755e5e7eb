// embed.html: one <mlv-playground>, described by the address's fragment.

import { askingFirst } from "./app/consent.js";
import { element } from "./dom.js";
import "./embed.js";
import type { Playground } from "./embed.js";

const ATTRIBUTES = ["src", "setup", "data", "panels", "theme", "readonly", "autorun"];
const options = new URLSearchParams(location.hash.slice(1));
const playground = document.createElement("mlv-playground") as Playground;

for (const [name, value] of options) if (ATTRIBUTES.includes(name)) playground.setAttribute(name, value);
const setup = element("span", { textContent: options.get("setup-sql") });
setup.dataset.setup = "";
playground.append(options.get("sql") ?? "", setup);
playground.setAttribute("height", "100dvh");
playground.style.margin = "0";
document.documentElement.style.colorScheme = options.get("theme") ?? "";

// Anyone can write such an address, as they can a shared link. The page around the frame has seen the visit already.
const [ask, embedder] = [askingFirst(document.body), window.parent !== window && document.referrer];
playground.mayFetch = (url) =>
  embedder && new URL(embedder).origin === new URL(url).origin ? Promise.resolve(true) : ask(url);
document.body.append(playground);
window.addEventListener("hashchange", () => location.reload());
