// The `mlv-wasm` crate's exports. Its build puts the module itself in the site's engine folder.

import type { Store } from "../stores/store.js";

export interface Host extends Store {
  /** Takes a lease on a name in this lake, until the function is called or the worker ends. `undefined` if held. */
  tryLock(name: string): Promise<(() => void) | undefined>;
  /** Lets the worker hear its messages. */
  pause(): Promise<void>;
  /** Called by a panic, just before the trap. */
  crashed(message: string): void;
}

export default function init(): Promise<{ memory: WebAssembly.Memory }>;

export class Engine {
  /** Rejects with a diagnostic's JSON. */
  static open(host: Host, name: string): Promise<Engine>;
  /** Calls may overlap. Only a trap rejects. */
  handle(requestJson: string, bytes: Uint8Array | undefined, onEvent: (eventJson: string) => void): Promise<string>;
}

export function jsonDocument(sqlResponseJson: string): string;
