import { expose, proxy, wrap, type Remote } from "comlink";
import { BUILD_ID } from "../build.js";
import { diagnostic, engineLoadFailed, MlvError } from "../errors.js";
import type { Diagnostic, EngineRequest } from "../messages.js";
import type { PageApi, WorkerApi, WorkerSetup } from "../protocol.js";
import type { EventJsonListener } from "./backend.js";
import type { Store } from "../stores/store.js";
import { Thread } from "./thread.js";

/** How long running calls get to end after a cancel, before their worker is ended for them. */
const CANCEL_GRACE_MS = 2000;
const RESTART_HELP = "Committed work is safe. Temporary views, settings and unread result pages are gone.";

export function engineRestarted(cause: string): Diagnostic {
  return diagnostic("ENGINE_RESTARTED", `The engine stopped and was restarted: ${cause}`, RESTART_HELP);
}

export interface LakeSpec {
  storage: "memory" | "browser";
  name: string;
  url: string | undefined;
  isSimulated: boolean;
  sharesWorker: boolean;
  onProgress: ((fraction: number) => void) | undefined;
  mayFetch: ((url: string) => boolean | Promise<boolean>) | undefined;
  memoryStore: Store;
  /** Values by name, oldest first. Each new worker is given them. */
  secrets: ReadonlyMap<string, string>;
}

export type Invocation<T> = (api: Remote<WorkerApi>, callId: number) => Promise<T>;

interface RunningCall {
  result: Promise<unknown>;
  fail(reason: Diagnostic): void;
  onEvent: EventJsonListener | undefined;
}

/** A lake's place in one worker, from its start to its end. Every call to it settles, whatever becomes of it. */
export class EngineWorker {
  readonly #thread: Thread;
  readonly #api: Remote<WorkerApi>;
  readonly #calls = new Map<number, RunningCall>();
  readonly #setup: WorkerSetup;
  readonly #opening: Promise<void>;
  readonly #onInterrupted: () => void;
  #state: "opening" | "open" | "stopped" = "opening";
  #nextCallId = 0;
  #leasesFreed: Promise<unknown>;

  /** `onInterrupted` hears when the worker is lost in the middle of a call. */
  constructor(lake: LakeSpec, predecessor: EngineWorker | undefined, onInterrupted: () => void) {
    const { storage, name, url, isSimulated } = lake;
    const common = { name, isSimulated, build: BUILD_ID, asksFirst: lake.mayFetch !== undefined };
    this.#setup =
      storage === "memory"
        ? { ...common, storage, url }
        : { ...common, storage, lifeLock: `mlv:${crypto.randomUUID()}` };
    this.#onInterrupted = onInterrupted;
    this.#leasesFreed = predecessor ? predecessor.#leasesFreed : Promise.resolve();

    const pageApi: PageApi = {
      memoryStore: proxy(lake.memoryStore),
      event: (callId, eventJson) => {
        // In a microtask of its own, a listener's exception goes to the console and not back to the worker.
        queueMicrotask(() => this.#calls.get(callId)?.onEvent?.(eventJson));
      },
      crashed: (cause) => this.#thread.crash(cause),
      progress: (fraction) => lake.onProgress?.(fraction),
      mayFetch: async (url) => (await lake.mayFetch?.(url)) ?? true,
    };
    this.#thread = lake.sharesWorker ? Thread.shared() : Thread.own();
    const port = this.#thread.join(this.#crashed);
    this.#api = wrap<WorkerApi>(port);
    expose(pageApi, port);
    this.#opening = this.#open(lake.secrets);
  }

  get isStopped(): boolean {
    return this.#state === "stopped";
  }

  call<T>(invoke: Invocation<T>, onEvent?: EventJsonListener): Promise<T> {
    const callId = this.#nextCallId++;
    let fail!: RunningCall["fail"];
    const result = new Promise<T>((resolve, reject) => {
      fail = (reason) => reject(new MlvError(reason));
      this.#opening.then(() => invoke(this.#api, callId)).then(resolve, reject);
    }).finally(() => this.#calls.delete(callId));
    this.#calls.set(callId, { result, fail, onEvent });
    return result;
  }

  /** Resolves once the calls that are running now have ended. */
  async cancel(): Promise<void> {
    const running = [...this.#calls.values()];
    if (running.length === 0) return;
    let deadline: number | undefined;
    const cancelling = this.call<unknown>((api, callId) => {
      deadline = setTimeout(() => this.#abandon(running), CANCEL_GRACE_MS);
      return api.request(callId, JSON.stringify({ type: "cancel" }));
    });
    await Promise.allSettled([cancelling, ...running.map((call) => call.result)]);
    clearTimeout(deadline);
  }

  /** Leaves the worker and fails its calls. Resolves once its leases are free. */
  async stop(reason: Diagnostic): Promise<void> {
    if (this.#state === "open" && this.#setup.storage === "browser") {
      // A busy worker outlives `terminate` by seconds, and its leases would look like work in progress.
      this.#leasesFreed = navigator.locks.request(this.#setup.lifeLock, () => undefined);
    }
    if (!this.isStopped) void this.#api.close();
    this.#state = "stopped";
    this.#thread.leave(this.#crashed);
    this.#calls.forEach((call) => call.fail(reason));
    await this.#leasesFreed;
  }

  async #open(secrets: LakeSpec["secrets"]): Promise<void> {
    await this.#leasesFreed;
    const failure = await this.#api.open(this.#setup);
    if (failure) return void this.stop(failure);
    for (const [name, value] of secrets) {
      const requestJson = JSON.stringify({ type: "setSecret", name, value } satisfies EngineRequest);
      await this.#api.request(this.#nextCallId++, requestJson);
    }
    if (!this.isStopped) this.#state = "open";
  }

  #abandon(canceled: RunningCall[]): void {
    const reason = diagnostic(
      "CANCELED",
      "Canceled by restarting the engine, which did not stop in time.",
      RESTART_HELP,
    );
    canceled.forEach((call) => call.fail(reason));
    this.#thread.crash("an earlier request did not stop when it was canceled");
  }

  readonly #crashed = (cause: string): void => {
    if (this.#state === "opening") void this.stop(engineLoadFailed(cause));
    if (this.#state !== "open") return;
    void this.stop(engineRestarted(cause));
    if (this.#calls.size > 0) this.#onInterrupted();
  };
}
