import { diagnostic, MlvError } from "../errors.js";
import { MemoryStore } from "../stores/memory.js";
import { engineRestarted, EngineWorker } from "./engine-worker.js";
import type { EventJsonListener, Invocation, LakeSpec } from "./engine-worker.js";

const CLOSED = diagnostic("LAKE_CLOSED", "The lake is closed.");

/**
 * Keeps a worker for a lake. One that is lost during a call is replaced at once. One that fails to
 * start, or dies idle, is replaced by the next call, so that a broken engine cannot restart forever.
 */
export class Supervisor {
  readonly #memoryStore = new MemoryStore();
  readonly #secrets = new Map<string, string>();
  readonly #lake: LakeSpec;
  #worker: EngineWorker | undefined;
  #isClosed = false;

  constructor(storage: LakeSpec["storage"], name: string, url: string | undefined) {
    this.#lake = { storage, name, url, memoryStore: this.#memoryStore, secrets: this.#secrets };
  }

  async call<T>(invoke: Invocation<T>, onEvent?: EventJsonListener): Promise<T> {
    if (this.#isClosed) throw new MlvError(CLOSED);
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
    await this.#worker?.stop(CLOSED);
  }

  #liveWorker(): EngineWorker {
    if (!this.#worker || this.#worker.isStopped) {
      this.#worker = new EngineWorker(this.#lake, this.#worker, () => this.#liveWorker());
    }
    return this.#worker;
  }
}
