import { diagnostic, LAKE_CLOSED, MlvError } from "../errors.js";
import type { Diagnostic, EngineEvent, EngineResponse } from "../messages.js";
import type { SqlAnswer } from "../protocol.js";
import { parseSqlDocument } from "../sql-document.js";
import type { Bytes } from "../stores/store.js";
import type { Backend, EventJsonListener } from "./backend.js";

const RECONNECT_MS = 2000;

interface LastLine {
  response: EngineResponse & { error?: Diagnostic | null };
  document?: string | null;
}

async function* linesOf(reply: Response): AsyncGenerator<string> {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const [first = "", ...others] = chunk.value.split("\n");
    const lines = [unfinished + first, ...others];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  if (unfinished) yield unfinished;
}

async function lastLine(reply: Response, onEvent: EventJsonListener | undefined): Promise<LastLine> {
  for await (const text of linesOf(reply)) {
    const line = JSON.parse(text) as LastLine | { event: EngineEvent };
    if ("response" in line) return line;
    // In a microtask of its own, a listener's exception goes to the console.
    queueMicrotask(() => onEvent?.(JSON.stringify(line.event)));
  }
  throw new Error("its answer was cut short");
}

/** One session on `mlv serve`. */
export class ServerLink implements Backend {
  readonly #base: URL;
  readonly #headers: Record<string, string>;
  readonly #closing = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  constructor(url: string | URL, token: string | undefined) {
    this.#base = new URL(url, globalThis.location?.href);
    const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#headers = { "mlv-session": session, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  }

  request(requestJson: string, bytes?: Bytes, onEvent?: EventJsonListener): Promise<string | Bytes> {
    const query = bytes ? `?request=${encodeURIComponent(requestJson)}` : "";
    return this.#call(`api/request${query}`, bytes ?? requestJson, async (reply) =>
      reply.headers.get("content-type") === "application/octet-stream"
        ? new Uint8Array(await reply.arrayBuffer())
        : JSON.stringify((await lastLine(reply, onEvent)).response),
    );
  }

  async sql(requestJson: string, onEvent?: EventJsonListener): Promise<SqlAnswer> {
    const read = (reply: Response) => lastLine(reply, onEvent);
    const { response, document } = await this.#call("api/request?document=true", requestJson, read);
    return {
      document: document ? parseSqlDocument(document) : { resultSetCount: 0, resultSets: [] },
      error: response.error ?? null,
    };
  }

  /** Resolves after the first attempt, so that no later event is missed. It goes on trying until it is closed. */
  async listen(onEvent: EventJsonListener): Promise<void> {
    const hear = async (reply: Response) => {
      for await (const line of linesOf(reply)) {
        if (line.startsWith("data: ")) queueMicrotask(() => onEvent(line.slice("data: ".length)));
      }
    };
    const again = () => this.#closing.signal.aborted || setTimeout(() => void this.listen(onEvent), RECONNECT_MS);
    const opening = this.#fetch("api/events");
    opening.then(hear).then(again, again);
    await Promise.allSettled([opening]);
  }

  async cancel(): Promise<void> {
    // If the server cannot be told, the running calls fail and say so themselves.
    if (this.#running.size > 0) await Promise.allSettled([this.#fetch("api/cancel", ""), ...this.#running]);
  }

  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  #call<T>(path: string, body: string | Bytes, read: (reply: Response) => Promise<T>): Promise<T> {
    const result = this.#fetch(path, body)
      .then(read)
      .catch((error: unknown) => {
        if (this.#closing.signal.aborted) throw new MlvError(LAKE_CLOSED);
        if (error instanceof MlvError) throw error;
        const message = `The server did not answer: ${error instanceof Error ? error.message : String(error)}`;
        throw new MlvError(diagnostic("SERVER_UNREACHABLE", message, "What it had committed is safe."));
      })
      .finally(() => this.#running.delete(result));
    this.#running.add(result);
    return result;
  }

  async #fetch(path: string, body?: string | Bytes): Promise<Response> {
    const request = body === undefined ? {} : { method: "POST", body };
    const options = { ...request, headers: this.#headers, signal: this.#closing.signal };
    const reply = await fetch(new URL(path, this.#base), options);
    if (reply.ok) return reply;
    const { errorCode, message } = (await reply.json().catch(() => ({}))) as { errorCode?: string; message?: string };
    throw errorCode && message ? new MlvError(diagnostic(errorCode, message)) : new Error(`status ${reply.status}`);
  }
}
