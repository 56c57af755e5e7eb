import { diagnostic, diagnosticOf, MlvError, storageUnavailable } from "../errors.js";
import type { EngineEvent, EngineRequest, EngineResponse, FileFormat, Imported } from "../messages.js";
import type { SqlDocument } from "../sql-document.js";
import { deleteStoredLake } from "../stores/indexed-db.js";
import type { Bytes } from "../stores/store.js";
import type { Backend, EventJsonListener } from "./backend.js";
import { ServerLink } from "./server-link.js";
import { Supervisor } from "./supervisor.js";
import { Thread } from "./thread.js";

export interface OpenOptions {
  /** "memory" lasts until the lake is closed or the page is left. "browser" persists, and tabs share it. */
  storage: "memory" | "browser";
  /** The lakehouse's name in SQL and in the browser's storage. The default is "lake". */
  name?: string;
  /** A published lake to start from, with "memory" storage only. It is read as needed, and changes stay in memory. */
  url?: string | URL;
  /** The clock of a lake that is new or published. A stored one keeps the kind that it has. The default is "real". */
  clock?: "real" | "simulated";
  /** With "memory" storage only: one worker serves all the lakes that ask for this. If it crashes, all of them restart. */
  sharesWorker?: boolean;
  /** Hears how much of the engine has been downloaded, from 0 to 1. */
  onProgress?: (fraction: number) => void;
  /** Decides on each address that the engine would fetch. Redirects are then refused. */
  mayFetch?: (url: string) => boolean | Promise<boolean>;
}

export interface ConnectOptions {
  /** Where `mlv serve` listens. A page can reach only the server that it came from. */
  url: string | URL;
  token?: string;
  /** Hears the runs of every client and schedule. */
  onEvent?: (event: EngineEvent) => void;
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

/** A lake, and the engine that runs SQL on it in a Web Worker or on a server. */
export class Lakehouse {
  readonly #backend: Backend;

  private constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Starts to load the engine for the next `open`, while the page does other things. */
  static preload(): void {
    Thread.prepare();
  }

  /** Loads the engine and opens the lake, which is made if it is new. */
  static async open(options: OpenOptions): Promise<Lakehouse> {
    if (!["memory", "browser"].includes(options?.storage))
      throw new TypeError('storage must be "memory" or "browser".');
    if (options.url && options.storage !== "memory") throw new TypeError('url needs storage: "memory".');
    if (options.sharesWorker && options.storage !== "memory")
      throw new TypeError('sharesWorker needs storage: "memory".');
    if (options.storage === "browser" && !isSecureContext) {
      throw new MlvError(storageUnavailable("it is served neither over HTTPS nor from localhost"));
    }
    const { storage, name = "lake", clock = "real", sharesWorker = false, onProgress, mayFetch } = options;
    if (!["real", "simulated"].includes(clock)) throw new TypeError('clock must be "real" or "simulated".');
    // The worker would take a relative address to be relative to itself.
    const url = options.url ? new URL(options.url, location.href).href : undefined;
    const isSimulated = clock === "simulated";
    const supervisor = new Supervisor({ storage, name, url, isSimulated, sharesWorker, onProgress, mayFetch });
    await supervisor.call(() => Promise.resolve());
    return new Lakehouse(supervisor);
  }

  /** Opens a session on the lake that `mlv serve` has. */
  static async connect({ url, token, onEvent }: ConnectOptions): Promise<Lakehouse> {
    const link = new ServerLink(url, token);
    const lake = new Lakehouse(link);
    const answer = await lake.request({ type: "runs", limit: 0 });
    if (answer.type === "error") throw new MlvError(answer.error);
    const listener = parsingEvents(onEvent);
    if (listener) await link.listen(listener);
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
    const { document, error } = await this.#backend
      .sql(requestJson, parsingEvents(onEvent))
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
    if (isLake) await this.#backend.restart?.("a lake was imported");
    return { tables, isLake };
  }

  /** Gives the secret that a shortcut's `CREDENTIAL` names: an address with its key. It is kept in memory only. */
  async setSecret(name: string, value: string): Promise<void> {
    await this.#ask({ type: "setSecret", name, value });
    this.#backend.rememberSecret?.(name, value);
  }

  /** Sends any request. A failure is part of the response. */
  async request(request: EngineRequest, { bytes, onEvent }: RequestOptions = {}): Promise<EngineResponse> {
    return JSON.parse(await this.requestJson(JSON.stringify(request), bytes, parsingEvents(onEvent))) as EngineResponse;
  }

  /** `request`, in JSON text. Never rejects. */
  async requestJson(requestJson: string, bytes?: Uint8Array, onEvent?: (eventJson: string) => void): Promise<string> {
    try {
      const answer = await this.#backend.request(requestJson, bytes && copyOf(bytes), onEvent);
      if (typeof answer === "string") return answer;
      const help = "Call exportZip or download.";
      throw new MlvError(diagnostic("MLV_BAD_REQUEST", "A file cannot be part of a response.", help));
    } catch (error) {
      return JSON.stringify({ type: "error", error: diagnosticOf(error) } satisfies EngineResponse);
    }
  }

  /** Stops what is running, by restarting the engine if it takes over two seconds. Resolves once it has stopped. */
  cancel(): Promise<void> {
    return this.#backend.cancel();
  }

  /** The size of the engine's WebAssembly memory. It never shrinks, so this is also its peak. 0 on a server. */
  memoryBytes(): Promise<number> {
    return this.#backend.memoryBytes?.() ?? Promise.resolve(0);
  }

  /** Ends the engine at once, and frees a lake in memory. Resolves once the engine has let go of a stored lake. */
  close(): Promise<void> {
    return this.#backend.close();
  }

  /** Rejects if the engine answers with an error. */
  async #ask(request: EngineRequest, ownedBytes?: Bytes): Promise<EngineResponse | Bytes> {
    const answer = await this.#backend.request(JSON.stringify(request), ownedBytes);
    if (typeof answer !== "string") return answer;
    const response = JSON.parse(answer) as EngineResponse;
    if (response.type === "error") throw new MlvError(response.error);
    return response;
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
