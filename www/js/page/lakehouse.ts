import { transfer } from "comlink";
import { diagnostic, diagnosticOf, MlvError, storageUnavailable } from "../errors.js";
import type { EngineEvent, EngineRequest, EngineResponse, FileFormat, Imported } from "../messages.js";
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
  /** A published lake to start from, with "memory" storage only. It is read as needed, and changes stay in memory. */
  url?: string | URL;
}

export interface ExportOptions {
  /** Only what `PUBLISH LAKE` writes: the current rows, ready for a static host. */
  published?: boolean;
}

export interface SqlOptions {
  /** Values for `:name` markers. */
  params?: Record<string, string>;
  onEvent?: (event: EngineEvent) => void;
  /** Aborting calls `cancel`, which stops all that this `Lakehouse` is running. */
  signal?: AbortSignal;
}

export interface RequestOptions {
  /** The contents for a `putFile` or `import` request. */
  bytes?: Uint8Array;
  onEvent?: (event: EngineEvent) => void;
}

/** A lake, and the engine that runs SQL on it in a Web Worker. */
export class Lakehouse {
  readonly #supervisor: Supervisor;

  private constructor({ storage, name = "lake", url }: OpenOptions) {
    // The worker would take a relative address to be relative to itself.
    this.#supervisor = new Supervisor(storage, name, url ? new URL(url, location.href).href : undefined);
  }

  /** Loads the engine and opens the lake, which is made if it is new. */
  static async open(options: OpenOptions): Promise<Lakehouse> {
    if (!["memory", "browser"].includes(options?.storage))
      throw new TypeError('storage must be "memory" or "browser".');
    if (options.url && options.storage !== "memory") throw new TypeError('url needs storage: "memory".');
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
    await this.#ask({ type: "putFile", path }, contents instanceof Blob ? await bytesOf(contents) : copyOf(contents));
  }

  /** All the rows behind a result's cursor, as a file. A request with `keepResults` gives every result a cursor. */
  async download(cursor: number, format: FileFormat): Promise<Uint8Array<ArrayBuffer>> {
    return (await this.#ask({ type: "download", cursor, format })) as Bytes;
  }

  /** The lake as a zip, which `importZip` and the `mlv` command open. */
  async exportZip({ published = false }: ExportOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return (await this.#ask({ type: "export", published })) as Bytes;
  }

  /**
   * Adds a zip's Delta tables to `dbo`, or its whole lake to an empty one, which restarts the engine.
   * `name` is the zip's file name, which names a table that lies at its root.
   */
  async importZip(zip: Uint8Array | ArrayBuffer | Blob, name?: string): Promise<Imported> {
    name ??= zip instanceof File ? zip.name : "imported.zip";
    const bytes = zip instanceof Blob ? await bytesOf(zip) : copyOf(zip);
    const { tables, isLake } = (await this.#ask({ type: "import", name }, bytes)) as Imported;
    if (isLake) await this.#supervisor.restart("a lake was imported");
    return { tables, isLake };
  }

  /** Gives the secret that a shortcut's `CREDENTIAL` names: an address with its key. It is kept in memory only. */
  async setSecret(name: string, value: string): Promise<void> {
    await this.#ask({ type: "setSecret", name, value });
    this.#supervisor.rememberSecret(name, value);
  }

  /** Sends any request. A failure is part of the response. */
  async request(request: EngineRequest, { bytes, onEvent }: RequestOptions = {}): Promise<EngineResponse> {
    return JSON.parse(await this.requestJson(JSON.stringify(request), bytes, parsingEvents(onEvent))) as EngineResponse;
  }

  /** `request`, in JSON text. Never rejects. */
  async requestJson(requestJson: string, bytes?: Uint8Array, onEvent?: (eventJson: string) => void): Promise<string> {
    try {
      const answer = await this.#send(requestJson, bytes && copyOf(bytes), onEvent);
      if (typeof answer === "string") return answer;
      const help = "Call exportZip or download.";
      throw new MlvError(diagnostic("MLV_BAD_REQUEST", "A file cannot be part of a response.", help));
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

  /** Rejects if the engine answers with an error. */
  async #ask(request: EngineRequest, ownedBytes?: Bytes): Promise<EngineResponse | Bytes> {
    const answer = await this.#send(JSON.stringify(request), ownedBytes);
    if (typeof answer !== "string") return answer;
    const response = JSON.parse(answer) as EngineResponse;
    if (response.type === "error") throw new MlvError(response.error);
    return response;
  }

  #send(requestJson: string, ownedBytes: Bytes | undefined, onEvent?: EventJsonListener): Promise<string | Bytes> {
    const bytes = ownedBytes && transfer(ownedBytes, [ownedBytes.buffer]);
    return this.#supervisor.call<string | Bytes>((api, callId) => api.request(callId, requestJson, bytes), onEvent);
  }
}

function parsingEvents(onEvent: SqlOptions["onEvent"]): EventJsonListener | undefined {
  return onEvent && ((eventJson) => onEvent(JSON.parse(eventJson) as EngineEvent));
}

async function bytesOf(blob: Blob): Promise<Bytes> {
  return new Uint8Array(await blob.arrayBuffer());
}

/** The worker takes over the buffer that it is sent, so the caller's own never travels. */
function copyOf(contents: Uint8Array | ArrayBuffer | string): Bytes {
  if (typeof contents === "string") return new TextEncoder().encode(contents);
  if (contents instanceof ArrayBuffer) return new Uint8Array(contents.slice(0));
  if (contents instanceof Uint8Array) return new Uint8Array(contents);
  throw new TypeError("A file's contents must be a Uint8Array, an ArrayBuffer, a Blob or a string.");
}
