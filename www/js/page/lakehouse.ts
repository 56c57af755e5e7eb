import { transfer } from "comlink";
import { diagnostic, diagnosticOf, MlvError, storageUnavailable } from "../errors.js";
import type { EngineEvent, EngineRequest, EngineResponse } from "../messages.js";
import type { SqlDocument } from "../sql-document.js";
import { deleteStoredLake } from "../stores/indexed-db.js";
import type { Bytes } from "../stores/store.js";
import type { EventJsonListener } from "./engine-worker.js";
import { Supervisor } from "./supervisor.js";

export interface OpenOptions {
  /** "memory" lasts until the lake is closed or the page is left. "browser" persists, and tabs share it. */
  storage: "memory" | "browser";
  /** The lakehouse's name in SQL and in the browser's storage. The default is "lake". */
  name?: string;
}

export interface SqlOptions {
  /** Values for `:name` markers. */
  params?: Record<string, string>;
  onEvent?: (event: EngineEvent) => void;
  /** Aborting calls `cancel`, which stops all that this `Lakehouse` is running. */
  signal?: AbortSignal;
}

export interface RequestOptions {
  /** The contents for a `putFile` request. */
  bytes?: Uint8Array;
  onEvent?: (event: EngineEvent) => void;
}

/** A lake, and the engine that runs SQL on it in a Web Worker. */
export class Lakehouse {
  readonly #supervisor: Supervisor;

  private constructor({ storage, name = "lake" }: OpenOptions) {
    this.#supervisor = new Supervisor(storage, name);
  }

  /** Loads the engine and opens the lake, which is made if it is new. */
  static async open(options: OpenOptions): Promise<Lakehouse> {
    if (!["memory", "browser"].includes(options?.storage))
      throw new TypeError('storage must be "memory" or "browser".');
    if (options.storage === "browser" && !isSecureContext) {
      throw new MlvError(storageUnavailable("it is served neither over HTTPS nor from localhost"));
    }
    const lake = new Lakehouse(options);
    await lake.#supervisor.call(() => Promise.resolve());
    return lake;
  }

  /** Deletes a lake from the browser's storage. Wherever it is still open, its reads and writes then fail. */
  static delete(name: string): Promise<void> {
    return deleteStoredLake(name);
  }

  /** Runs statements in order. Rejects with an `MlvError` at the first that fails. */
  async sql(text: string, { params, onEvent, signal }: SqlOptions = {}): Promise<SqlDocument> {
    if (signal?.aborted) throw new MlvError(diagnostic("CANCELED", "Canceled before it started."));
    const requestJson = JSON.stringify({ type: "sql", text, params, cells: "json" } satisfies EngineRequest);
    const cancel = () => void this.cancel();
    signal?.addEventListener("abort", cancel);
    const { document, error } = await this.#supervisor
      .call((api, callId) => api.sql(callId, requestJson), parsingEvents(onEvent))
      .finally(() => signal?.removeEventListener("abort", cancel));
    if (error) throw new MlvError(error, document.resultSets);
    return document;
  }

  /** Stores a file at a path under `Files/`. A string is stored as UTF-8. */
  async putFile(path: string, contents: Uint8Array | ArrayBuffer | Blob | string): Promise<void> {
    const bytes = contents instanceof Blob ? new Uint8Array(await contents.arrayBuffer()) : copyOf(contents);
    const requestJson = JSON.stringify({ type: "putFile", path } satisfies EngineRequest);
    const response = JSON.parse(await this.#send(requestJson, bytes)) as EngineResponse;
    if (response.type === "error") throw new MlvError(response.error);
  }

  /** Sends any request. A failure is part of the response. */
  async request(request: EngineRequest, { bytes, onEvent }: RequestOptions = {}): Promise<EngineResponse> {
    return JSON.parse(await this.requestJson(JSON.stringify(request), bytes, parsingEvents(onEvent))) as EngineResponse;
  }

  /** `request`, in JSON text. Never rejects. */
  async requestJson(requestJson: string, bytes?: Uint8Array, onEvent?: (eventJson: string) => void): Promise<string> {
    try {
      return await this.#send(requestJson, bytes && copyOf(bytes), onEvent);
    } catch (error) {
      return JSON.stringify({ type: "error", error: diagnosticOf(error) } satisfies EngineResponse);
    }
  }

  /** Stops what is running, by restarting the engine if it takes over two seconds. Resolves once it has stopped. */
  cancel(): Promise<void> {
    return this.#supervisor.cancel();
  }

  /** The size of the engine's WebAssembly memory. It never shrinks, so this is also its peak. */
  memoryBytes(): Promise<number> {
    return this.#supervisor.call((api) => api.memoryBytes());
  }

  /** Ends the engine at once, and frees a lake in memory. Resolves once the engine has let go of a stored lake. */
  close(): Promise<void> {
    return this.#supervisor.close();
  }

  #send(requestJson: string, ownedBytes: Bytes | undefined, onEvent?: EventJsonListener): Promise<string> {
    const bytes = ownedBytes && transfer(ownedBytes, [ownedBytes.buffer]);
    return this.#supervisor.call((api, callId) => api.request(callId, requestJson, bytes), onEvent);
  }
}

function parsingEvents(onEvent: SqlOptions["onEvent"]): EventJsonListener | undefined {
  return onEvent && ((eventJson) => onEvent(JSON.parse(eventJson) as EngineEvent));
}

/** The worker takes over the buffer that it is sent, so the caller's own never travels. */
function copyOf(contents: Uint8Array | ArrayBuffer | string): Bytes {
  if (typeof contents === "string") return new TextEncoder().encode(contents);
  if (contents instanceof ArrayBuffer) return new Uint8Array(contents.slice(0));
  if (contents instanceof Uint8Array) return new Uint8Array(contents);
  throw new TypeError("A file's contents must be a Uint8Array, an ArrayBuffer, a Blob or a string.");
}
