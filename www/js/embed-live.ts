// The part of <mlv-playground> that is downloaded when one starts. All on a page share it, and one worker.

import style from "../style.css";
import { inlineFiles, linkedFiles, textOf, wordsOf } from "./embed/options.js";
import { Lakehouse } from "./mlv.js";
import init, { embed } from "./ui/mlv_ui.js";

type MayFetch = ((url: string) => Promise<boolean>) | undefined;

interface Held {
  /** Resolves once the set-ups so far have run. */
  lake: Promise<Lakehouse>;
  prepared: WeakSet<Element>;
  users: number;
}

const DEFAULT_HEIGHT = "480px";
const named = new Map<string, Held>();
const sheet = new CSSStyleSheet();
sheet.replaceSync(style);
let ui: Promise<unknown> | undefined;

async function download(address: string, mayFetch: MayFetch): Promise<Response> {
  const { href } = new URL(address, document.baseURI);
  if (mayFetch && !(await mayFetch(href))) throw new Error(`${address} was not allowed.`);
  const response = await fetch(href).catch(() => undefined);
  if (!response?.ok)
    throw new Error(`${address} could not be fetched${response ? `: status ${response.status}` : ""}.`);
  return response;
}

async function sqlOf(element: Element, attribute: "src" | "setup", mayFetch: MayFetch): Promise<string> {
  const address = element.getAttribute(attribute);
  const linked = address ? await (await download(address, mayFetch)).text() : "";
  return [linked, textOf(element, attribute === "setup")].filter(Boolean).join("\n;\n");
}

async function prepare(lake: Lakehouse, element: Element, mayFetch: MayFetch): Promise<Lakehouse> {
  for (const [path, text] of inlineFiles(element)) await lake.putFile(path, text);
  for (const [path, address] of linkedFiles(element))
    await lake.putFile(path, await (await download(address, mayFetch)).blob());
  await lake.sql(await sqlOf(element, "setup", mayFetch)).catch((error: Error) => {
    throw Object.assign(error, { message: `The example's set-up failed: ${error.message}` });
  });
  return lake;
}

/** A named lake has the set-up of every element that names it, in the page's order, whichever starts first. */
function hold(element: Element, mayFetch: MayFetch, onProgress: (fraction: number) => void): Held {
  const name = element.getAttribute("lake");
  const open = () =>
    Lakehouse.open({ storage: "memory", clock: "simulated", sharesWorker: true, onProgress, mayFetch });
  const held = (name ? named.get(name) : undefined) ?? { lake: open(), prepared: new WeakSet(), users: 0 };
  if (name) named.set(name, held);
  const others = [...document.querySelectorAll("mlv-playground")].filter(
    (it) => name && it.getAttribute("lake") === name,
  );
  for (const member of new Set([...others, element])) {
    if (!held.prepared.has(member)) held.lake = held.lake.then((lake) => prepare(lake, member, mayFetch));
    held.prepared.add(member);
  }
  held.users += 1;
  return held;
}

/** Resolves with the function that lets go of its lake. */
export async function mount(element: HTMLElement, frame: HTMLElement, mayFetch: MayFetch): Promise<() => void> {
  const [script] = await Promise.all([sqlOf(element, "src", mayFetch), (ui ??= init())]);
  const [root, height] = [frame.getRootNode() as ShadowRoot, element.getAttribute("height") ?? DEFAULT_HEIGHT];
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  const [parent, hadFocus] = [document.createElement("div"), root.activeElement !== null];
  parent.className = "screen";
  parent.style.height = /^\d+$/.test(height) ? `${height}px` : height;
  frame.replaceChildren(parent);

  let held: Held | undefined;
  const options = { script, panels: wordsOf(element, "panels"), isReadOnly: element.hasAttribute("readonly") };
  embed(parent, JSON.stringify(options), (onProgress) => (held = hold(element, mayFetch, onProgress)).lake);
  parent.tabIndex = -1;
  if (hadFocus) parent.focus({ preventScroll: true });
  return () => {
    if (!held || --held.users > 0) return;
    named.delete(element.getAttribute("lake") ?? "");
    held.lake.then((lake) => lake.close()).catch(() => {});
  };
}
