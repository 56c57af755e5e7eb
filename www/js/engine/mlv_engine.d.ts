// The `mlv-wasm` crate's exports. Its build puts the module itself in the site's engine folder.

import type { Bytes, Store } from "../stores/store.js";

export interface Reply {
  /** 0 when the host answered, but CORS hid the answer. */
  status: number;
  body: Uint8Array;
  /** A JSON object, with names in lower case. */
  headers: string;
}

export interface Host extends Store {
  /** A GET without cookies. `range` is like "bytes=0-99". Rejects if the host is unreachable or the body breaks off. */
  fetch(url: string, range: string | undefined): Promise<Reply>;
  /** Takes a lease on a name in this lake, until the function is called or the worker ends. `undefined` if held. */
  tryLock(name: string): Promise<(() => void) | undefined>;
  /** Lets the worker hear its messages. */
  pause(): Promise<void>;
  /** Called by a panic, just before the trap. */
  crashed(message: string): void;
}

export default function init(source: { module_or_path: Promise<Response> }): Promise<{ memory: WebAssembly.Memory }>;

export class Engine {
  /** Rejects with a diagnostic's JSON. A published lake lies under the host's store, which takes the changes. */
  static open(host: Host, name: string, publishedUrl: string | undefined, isSimulated: boolean): Promise<Engine>;
  /** Calls may overlap. Only a trap rejects. Resolves with a response's JSON, or an export's or download's file. */
  handle(
    requestJson: string,
    bytes: Uint8Array | undefined,
    onEvent: (eventJson: string) => void,
  ): Promise<string | Bytes>;
  free(): void;
}

export function jsonDocument(sqlResponseJson: string): string;
