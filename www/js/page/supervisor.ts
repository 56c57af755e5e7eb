import { diagnostic, MlvError } from "../errors.js";
import { MemoryStore } from "../stores/memory.js";
import { EngineWorker, type EventJsonListener, type Invocation, type LakeSpec } from "./engine-worker.js";

const CLOSED = diagnostic("LAKE_CLOSED", "The lake is closed.");

/**
 * Keeps a worker for a lake. One that is lost during a call is replaced at once. One that fails to
 * start, or dies idle, is replaced by the next call, so that a broken engine cannot restart forever.
 */
export class Supervisor {
  readonly #memoryStore = new MemoryStore();
  readonly #lake: LakeSpec;
  #worker: EngineWorker | undefined;
  #isClosed = false;

  constructor(storage: LakeSpec["storage"], name: string) {
    this.#lake = { storage, name, memoryStore: this.#memoryStore };
  }

  async call<T>(invoke: Invocation<T>, onEvent?: EventJsonListener): Promise<T> {
    if (this.#isClosed) throw new MlvError(CLOSED);
    return this.#liveWorker().call(invoke, onEvent);
  }

  async cancel(): Promise<void> {
    if (this.#worker?.isStopped === false) await this.#worker.cancel();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#memoryStore.clear();
    await this.#worker?.stop(CLOSED);
  }

  #liveWorker(): EngineWorker {
    if (!this.#worker || this.#worker.isStopped) {
      this.#worker = new EngineWorker(this.#lake, this.#worker, () => this.#liveWorker());
    }
    return this.#worker;
  }
}
