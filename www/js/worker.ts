// The Web Worker that runs the engine, for each lake whose port it is sent.

import { expose, transfer, wrap, type Remote } from "comlink";
import { BUILD_ID, ENGINE_BYTES } from "./build.js";
import type { Engine } from "./engine/mlv_engine.js";
import { engineLoadFailed, RESULT_TOO_LARGE, storageUnavailable } from "./errors.js";
import type { Diagnostic, EngineResponse } from "./messages.js";
import type { PageApi, WorkerApi } from "./protocol.js";
import { parseSqlDocument } from "./sql-document.js";
import { openHost } from "./worker/host.js";

/** One allocation takes up to 2 GiB of the 4 that wasm can address, so from this size on one can fail. */
const LEAST_FULL_MEBIBYTES = 2048;

const pages = new Set<Remote<PageApi>>();
let loading: ReturnType<typeof loadWasm> | undefined;
// A page makes no other call until `open` has set this.
let wasm: Awaited<ReturnType<typeof loadWasm>>;

async function loadWasm() {
  const download = fetch(new URL("./engine/mlv_engine_bg.wasm", import.meta.url), { cache: "no-cache" });
  // The browser keeps compiled code only for the response that it fetched, so the count is of a copy.
  download.then((response) => reportProgress(response.clone())).catch(() => {});
  // A static import that fails would not say which file, or why.
  const { default: init, Engine, jsonDocument } = await import("./engine/mlv_engine.js");
  const { memory } = await init({ module_or_path: download });
  return { Engine, jsonDocument, memory };
}

async function reportProgress(response: Response): Promise<void> {
  const reader = response.body?.getReader();
  let [bytes, percent] = [0, 0];
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    bytes += chunk.value.length;
    const reached = Math.min(Math.floor((100 * bytes) / ENGINE_BYTES), 100);
    if (reached > percent) pages.forEach((page) => void page.progress(reached / 100));
    percent = reached;
  }
}

/** An exception that unwinds through wasm leaves the instance unusable, so the page replaces the worker. */
function reportCrash(error: unknown): void {
  const mebibytes = wasm && Math.round(wasm.memory.buffer.byteLength / 2 ** 20);
  // Running out of memory is a bare trap, which only the memory's size explains.
  const isFull = error instanceof WebAssembly.RuntimeError && mebibytes >= LEAST_FULL_MEBIBYTES;
  const cause = isFull ? "it ran out of memory" : String(error);
  crashed(mebibytes ? `${cause}, with ${mebibytes} MiB of memory in use` : cause);
}

function crashed(cause: string): void {
  pages.forEach((page) => void page.crashed(cause));
}

async function crashOnThrow<T>(callWasm: () => T | Promise<T>): Promise<T> {
  try {
    return await callWasm();
  } catch (error) {
    reportCrash(error);
    throw error;
  }
}

function lakeFor(page: Remote<PageApi>): WorkerApi {
  let engine: Engine;
  const api: WorkerApi = {
    async open(setup) {
      if (setup.build !== BUILD_ID) return engineLoadFailed("the site was updated after this page opened. Reload it");
      const [loaded, hosting] = await Promise.allSettled([(loading ??= loadWasm()), openHost(setup, page, crashed)]);
      if (loaded.status === "rejected") return engineLoadFailed(String(loaded.reason));
      if (hosting.status === "rejected") return storageUnavailable(String(hosting.reason));
      wasm = loaded.value;
      try {
        const url = setup.storage === "memory" ? setup.url : undefined;
        engine = await wasm.Engine.open(hosting.value, setup.name, url, setup.isSimulated);
        return undefined;
      } catch (error) {
        return typeof error === "string" ? (JSON.parse(error) as Diagnostic) : engineLoadFailed(String(error));
      }
    },

    async request(callId, requestJson, bytes) {
      const onEvent = (eventJson: string) => void page.event(callId, eventJson);
      const answer = await crashOnThrow(() => engine.handle(requestJson, bytes, onEvent));
      // Chromium decodes a text that is longer than its longest string as an empty one.
      if (answer === "") return JSON.stringify({ type: "error", error: RESULT_TOO_LARGE } satisfies EngineResponse);
      return typeof answer === "string" ? answer : transfer(answer, [answer.buffer]);
    },

    async sql(callId, requestJson) {
      const responseJson = (await api.request(callId, requestJson)) as string;
      const { type, error } = JSON.parse(responseJson) as Extract<EngineResponse, { type: "sql" | "error" }>;
      const none = { resultSetCount: 0, resultSets: [] };
      if (type === "error") return { document: none, error };
      const text = await crashOnThrow(() => wasm.jsonDocument(responseJson));
      return text ? { document: parseSqlDocument(text), error } : { document: none, error: RESULT_TOO_LARGE };
    },

    memoryBytes: () => wasm.memory.buffer.byteLength,

    close() {
      pages.delete(page);
      void engine?.handle(JSON.stringify({ type: "cancel" }), undefined, () => {});
      engine?.free();
    },
  };
  return api;
}

export function serve({ ports: [port] }: MessageEvent): void {
  // The lake that opens next hears of a failure.
  if (!port) return void (loading ??= loadWasm()).catch(() => {});
  const page = wrap<PageApi>(port);
  pages.add(page);
  expose(lakeFor(page), port);
}

self.onmessage = serve;
// A trap in one of the engine's tasks rejects no call: it surfaces here.
self.addEventListener("error", (event) => {
  event.preventDefault();
  reportCrash(event.error ?? event.message);
});
self.addEventListener("unhandledrejection", (event) => reportCrash(event.reason));
