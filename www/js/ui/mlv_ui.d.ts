// The `mlv-web` crate's exports. Its build puts the module itself in the site's ui folder.

import type { Lakehouse } from "../mlv.js";

export default function init(): Promise<unknown>;

/** Fills the page. `contentJson` has the samples and the lessons. */
export function start(contentJson: string): void;

/** Fills an element. `openLake` is called once, with a listener for the engine's download. */
export function embed(
  parent: HTMLElement,
  optionsJson: string,
  openLake: (onProgress: (fraction: number) => void) => Promise<Lakehouse>,
): void;
