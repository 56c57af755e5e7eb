// What the page and the worker offer each other. Both travel on the lake's one port, so the
// page hears a call's events before its answer, and a crash before anything that follows it.

import type { ProxyMarked } from "comlink";
import type { Diagnostic } from "./messages.js";
import type { SqlDocument } from "./sql-document.js";
import type { Bytes, Store } from "./stores/store.js";

export type WorkerSetup = { name: string; isSimulated: boolean; build: string; asksFirst: boolean } & (
  | { storage: "memory"; url: string | undefined }
  /** The worker holds the Web Lock `lifeLock` until it ends. */
  | { storage: "browser"; lifeLock: string }
);

export interface SqlAnswer {
  document: SqlDocument;
  error: Diagnostic | null;
}

export interface WorkerApi {
  /** Resolves with the reason if the lake cannot be opened. */
  open(setup: WorkerSetup): Promise<Diagnostic | undefined>;
  /** Resolves with a response's JSON, or with the file of an export or a download. */
  request(callId: number, requestJson: string, bytes?: Uint8Array): Promise<string | Bytes>;
  sql(callId: number, requestJson: string): Promise<SqlAnswer>;
  memoryBytes(): number;
  /** Lets go of the lake, in a worker that others go on using. */
  close(): void;
}

export interface PageApi {
  memoryStore: Store & ProxyMarked;
  event(callId: number, eventJson: string): void;
  crashed(cause: string): void;
  progress(fraction: number): void;
  mayFetch(url: string): Promise<boolean>;
}
