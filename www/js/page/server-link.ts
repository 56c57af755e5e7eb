import { diagnostic, MlvError } from "../errors.js";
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

function unreachable(cause: unknown): MlvError {
  const help = "What it had committed is safe.";
  return new MlvError(diagnostic("SERVER_UNREACHABLE", `The server did not answer: ${String(cause)}`, help));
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

/** One session on `mlv serve`. */
export class ServerLink implements Backend {
  readonly #base: URL;
  readonly #headers: Record<string, string>;
  readonly #closing = new AbortController();

  constructor(url: string | URL, token: string | undefined) {
    this.#base = new URL(url, globalThis.location?.href);
    const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#headers = { "mlv-session": session, ...(token ? { authorization: `Bearer ${token}` } : {}) };
  }

  async request(requestJson: string, bytes?: Bytes, onEvent?: EventJsonListener): Promise<string | Bytes> {
    const query = bytes ? `?request=${encodeURIComponent(requestJson)}` : "";
    const reply = await this.#fetch(`api/request${query}`, bytes ?? requestJson);
    if (reply.headers.get("content-type") === "application/octet-stream") {
      return new Uint8Array(await reply.arrayBuffer());
    }
    return JSON.stringify((await this.#lastLine(reply, onEvent)).response);
  }

  async sql(requestJson: string, onEvent?: EventJsonListener): Promise<SqlAnswer> {
    const reply = await this.#fetch("api/request?document=true", requestJson);
    const { response, document } = await this.#lastLine(reply, onEvent);
    return {
      document: document ? parseSqlDocument(document) : { resultSetCount: 0, resultSets: [] },
      error: response.error ?? null,
    };
  }

  listen(onEvent: EventJsonListener): void {
    const hear = async () => {
      for await (const line of linesOf(await this.#fetch("api/events"))) {
        if (line.startsWith("data: ")) onEvent(line.slice("data: ".length));
      }
    };
    const again = () => void (this.#closing.signal.aborted || setTimeout(() => this.listen(onEvent), RECONNECT_MS));
    hear().then(again, again);
  }

  async cancel(): Promise<void> {
    await this.#fetch("api/cancel", "");
  }

  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  async #fetch(path: string, body?: string | Bytes): Promise<Response> {
    const request = body === undefined ? {} : { method: "POST", body };
    const options = { ...request, headers: this.#headers, signal: this.#closing.signal };
    const reply = await fetch(new URL(path, this.#base), options).catch((error) => Promise.reject(unreachable(error)));
    if (reply.ok) return reply;
    const { errorCode, message } = (await reply.json().catch(() => ({}))) as { errorCode?: string; message?: string };
    throw errorCode && message ? new MlvError(diagnostic(errorCode, message)) : unreachable(`status ${reply.status}`);
  }

  async #lastLine(reply: Response, onEvent: EventJsonListener | undefined): Promise<LastLine> {
    try {
      for await (const text of linesOf(reply)) {
        const line = JSON.parse(text) as LastLine | { event: EngineEvent };
        if ("response" in line) return line;
        // In a microtask of its own, a listener's exception goes to the console.
        queueMicrotask(() => onEvent?.(JSON.stringify(line.event)));
      }
    } catch (error) {
      throw unreachable(error);
    }
    throw unreachable("its answer was cut short");
  }
}
