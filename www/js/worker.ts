// The Web Worker that runs the engine.

import { expose, transfer, wrap, type Endpoint } from "comlink";
import type { Engine } from "./engine/mlv_engine.js";
import { engineLoadFailed, storageUnavailable } from "./errors.js";
import type { Diagnostic, EngineResponse } from "./messages.js";
import type { PageApi, WorkerApi } from "./protocol.js";
import { parseSqlDocument } from "./sql-document.js";
import { openHost } from "./worker/host.js";

const page = wrap<PageApi>(self as Endpoint);

// The page makes no other call until `open` has set these.
let wasm: Awaited<ReturnType<typeof loadWasm>>;
let engine: Engine;

async function loadWasm() {
  // A static import that fails would not say which file, or why.
  const { default: init, Engine, jsonDocument } = await import("./engine/mlv_engine.js");
  const { memory } = await init();
  return { Engine, jsonDocument, memory };
}

/** An exception that unwinds through wasm leaves the instance unusable, so the page replaces the worker. */
function reportCrash(error: unknown): void {
  // Running out of memory is a bare trap, which only the memory's size explains.
  const size = wasm ? `, with ${Math.round(wasm.memory.buffer.byteLength / 2 ** 20)} MiB of memory in use` : "";
  void page.crashed(`${String(error)}${size}`);
}

async function crashOnThrow<T>(callWasm: () => T | Promise<T>): Promise<T> {
  try {
    return await callWasm();
  } catch (error) {
    reportCrash(error);
    throw error;
  }
}

const api: WorkerApi = {
  async open(setup) {
    const [loading, hosting] = await Promise.allSettled([loadWasm(), openHost(setup, page)]);
    if (loading.status === "rejected") return engineLoadFailed(String(loading.reason));
    if (hosting.status === "rejected") return storageUnavailable(String(hosting.reason));
    wasm = loading.value;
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
    return typeof answer === "string" ? answer : transfer(answer, [answer.buffer]);
  },

  async sql(callId, requestJson) {
    const responseJson = (await api.request(callId, requestJson)) as string;
    const { type, error } = JSON.parse(responseJson) as Extract<EngineResponse, { type: "sql" | "error" }>;
    if (type === "error") return { document: { resultSetCount: 0, resultSets: [] }, error };
    return { document: parseSqlDocument(await crashOnThrow(() => wasm.jsonDocument(responseJson))), error };
  },

  memoryBytes: () => wasm.memory.buffer.byteLength,
};

// A trap in one of the engine's tasks rejects no call: it surfaces here.
self.addEventListener("error", (event) => {
  event.preventDefault();
  reportCrash(event.error ?? event.message);
});
self.addEventListener("unhandledrejection", (event) => reportCrash(event.reason));

expose(api);
