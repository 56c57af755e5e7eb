import { transfer } from "comlink";
import { LAKE_CLOSED, MlvError } from "../errors.js";
import { MemoryStore } from "../stores/memory.js";
import type { SqlAnswer } from "../protocol.js";
import type { Bytes } from "../stores/store.js";
import type { Backend, EventJsonListener } from "./backend.js";
import { engineRestarted, EngineWorker } from "./engine-worker.js";
import type { Invocation, LakeSpec } from "./engine-worker.js";

/**
 * Keeps a worker for a lake. One that is lost during a call is replaced at once. One that fails to
 * start, or dies idle, is replaced by the next call, so that a broken engine cannot restart forever.
 */
export class Supervisor implements Backend {
  readonly #memoryStore = new MemoryStore();
  readonly #secrets = new Map<string, string>();
  readonly #lake: LakeSpec;
  #worker: EngineWorker | undefined;
  #isClosed = false;

  constructor(lake: Omit<LakeSpec, "memoryStore" | "secrets">) {
    this.#lake = { ...lake, memoryStore: this.#memoryStore, secrets: this.#secrets };
  }

  request(requestJson: string, ownedBytes?: Bytes, onEvent?: EventJsonListener): Promise<string | Bytes> {
    const bytes = ownedBytes && transfer(ownedBytes, [ownedBytes.buffer]);
    return this.call<string | Bytes>((api, callId) => api.request(callId, requestJson, bytes), onEvent);
  }

  sql(requestJson: string, onEvent?: EventJsonListener): Promise<SqlAnswer> {
    return this.call((api, callId) => api.sql(callId, requestJson), onEvent);
  }

  memoryBytes(): Promise<number> {
    return this.call((api) => api.memoryBytes());
  }

  async call<T>(invoke: Invocation<T>, onEvent?: EventJsonListener): Promise<T> {
    if (this.#isClosed) throw new MlvError(LAKE_CLOSED);
    return this.#liveWorker().call(invoke, onEvent);
  }

  async cancel(): Promise<void> {
    if (this.#worker?.isStopped === false) await this.#worker.cancel();
  }

  /** Keeps a secret for the workers to come. */
  rememberSecret(name: string, value: string): void {
    // Names that differ in case are one to the engine, so the latest has to be given last.
    this.#secrets.delete(name);
    this.#secrets.set(name, value);
  }

  /** Fails the running calls, and resolves once a new worker has opened the lake. */
  async restart(cause: string): Promise<void> {
    void this.#worker?.stop(engineRestarted(cause));
    await this.call(() => Promise.resolve());
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#memoryStore.clear();
    this.#secrets.clear();
    await this.#worker?.stop(LAKE_CLOSED);
  }

  #liveWorker(): EngineWorker {
    if (!this.#worker || this.#worker.isStopped) {
      this.#worker = new EngineWorker(this.#lake, this.#worker, () => this.#liveWorker());
    }
    return this.#worker;
  }
}
