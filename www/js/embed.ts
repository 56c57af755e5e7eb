// <mlv-playground>. Until it is needed it is only its SQL and a button, and nothing else has been downloaded.

import { element } from "./dom.js";
import type * as Live from "./embed-live.js";
import { textOf } from "./embed/options.js";

const STYLE = `
  :host { display: block; margin: 1em 0; }
  :host([hidden]) { display: none; }
  .frame { all: initial; display: block; color-scheme: light dark; }
  .poster { position: relative; border: 1px solid light-dark(#dde2e8, #2d353f); border-radius: 10px;
    color: light-dark(#1c252e, #dfe5eb); background: light-dark(#fff, #181d23); font: 13px/1.55 system-ui, sans-serif; }
  .poster pre { margin: 0; padding: 14px; min-height: 24px; white-space: pre-wrap; overflow-wrap: anywhere;
    font-family: ui-monospace, Menlo, Consolas, monospace; }
  .poster button { float: right; margin: 10px; padding: 4px 18px; border: 0; border-radius: 6px; cursor: pointer; font: inherit;
    font-weight: 600; color: light-dark(#fff, #0c1a1c); background: light-dark(#0b6e75, #52c2c9); }
  .poster p { margin: 0 14px 14px; color: light-dark(#bf2b2b, #f58a8a); }
  .poster p:empty { display: none; }`;

const sheet = new CSSStyleSheet();
sheet.replaceSync(STYLE);
const visible = new IntersectionObserver(
  (entries) => entries.forEach(({ isIntersecting, target }) => isIntersecting && void (target as Playground).start()),
  { rootMargin: "200px" },
);

class Playground extends HTMLElement {
  static readonly observedAttributes = ["theme"];
  readonly #root = this.attachShadow({ mode: "open" });
  readonly #frame = element("div", { className: "frame" });
  #running: Promise<(() => void) | undefined> | undefined;
  /** Decides whether an address may be fetched. By default all may, since the page's author wrote them. */
  mayFetch: ((url: string) => Promise<boolean>) | undefined;

  constructor() {
    super();
    this.#root.adoptedStyleSheets = [sheet];
    this.#root.append(this.#frame);
    // A page's own shortcuts would take the keys that are typed into the editor, which they cannot see.
    for (const type of ["keydown", "keypress", "keyup"])
      this.#root.addEventListener(type, (event) => event.stopPropagation());
  }

  connectedCallback(): void {
    // While the page is being parsed, the element has no children yet.
    if (document.readyState === "loading")
      return document.addEventListener("DOMContentLoaded", () => this.connectedCallback());
    if (this.#running) return;
    this.#showPoster("");
    if (this.hasAttribute("autorun")) visible.observe(this);
  }

  disconnectedCallback(): void {
    visible.unobserve(this);
    // An element that is only being moved is back by then.
    setTimeout(() => {
      if (this.isConnected) return;
      void this.#running?.then((stop) => stop?.());
      this.#running = undefined;
    });
  }

  attributeChangedCallback(): void {
    const theme = this.getAttribute("theme");
    this.#frame.style.colorScheme = theme === "light" || theme === "dark" ? theme : "";
  }

  /** Loads the playground, and runs its SQL. */
  async start(): Promise<void> {
    visible.unobserve(this);
    this.#frame.querySelector(".poster button")?.replaceChildren("Loading…");
    await (this.#running ??= this.#load());
  }

  async #load(): Promise<(() => void) | undefined> {
    try {
      const { mount } = (await import(new URL("./embed-live.js", import.meta.url).href)) as typeof Live;
      return await mount(this, this.#frame, this.mayFetch);
    } catch (error) {
      this.#running = undefined;
      this.#showPoster(`The playground could not start: ${error instanceof Error ? error.message : String(error)}`);
      return undefined;
    }
  }

  #showPoster(problem: string): void {
    const poster = element("div", { className: "poster" });
    poster.append(
      element("button", { textContent: "Run", onclick: () => void this.start() }),
      element("pre", { textContent: textOf(this, false) || this.getAttribute("src") }),
      element("p", { textContent: problem, role: problem ? "alert" : null }),
    );
    this.#frame.replaceChildren(poster);
  }
}

if (!customElements.get("mlv-playground")) customElements.define("mlv-playground", Playground);
export type { Playground };
