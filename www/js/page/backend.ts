import type { SqlAnswer } from "../protocol.js";
import type { Bytes } from "../stores/store.js";

export type EventJsonListener = (eventJson: string) => void;

/** Where a `Lakehouse`'s engine runs: in a worker, or on a server. */
export interface Backend {
  /** Resolves with a response's JSON, or with a file. Takes over `bytes`. */
  request(requestJson: string, bytes?: Bytes, onEvent?: EventJsonListener): Promise<string | Bytes>;
  sql(requestJson: string, onEvent?: EventJsonListener): Promise<SqlAnswer>;
  /** These three matter only to an engine that the page itself starts. */
  rememberSecret?(name: string, value: string): void;
  restart?(cause: string): Promise<void>;
  memoryBytes?(): Promise<number>;
  cancel(): Promise<void>;
  close(): Promise<void>;
}
