/** A lake on a thread. It hears when the thread is lost. */
export type Passenger = (cause: string) => void;

/** A Web Worker, which ends when its last lake leaves. Each lake speaks to it on a port of its own. */
export class Thread {
  static #shared: Thread | undefined;
  static #spare: Thread | undefined;
  readonly #worker = startWorker();
  readonly #passengers = new Set<Passenger>();

  constructor() {
    this.#worker.addEventListener("error", (event) => this.crash(event.message || "worker.js did not load"));
  }

  /** Starts the next one now, and has it load the engine. */
  static prepare(): void {
    (Thread.#spare ??= new Thread()).#worker.postMessage(null);
  }

  static own(): Thread {
    const thread = Thread.#spare ?? new Thread();
    Thread.#spare = undefined;
    return thread;
  }

  static shared(): Thread {
    return (Thread.#shared ??= Thread.own());
  }

  join(passenger: Passenger): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.#passengers.add(passenger);
    this.#worker.postMessage(null, [port2]);
    return port1;
  }

  leave(passenger: Passenger): void {
    this.#passengers.delete(passenger);
    if (this.#passengers.size === 0) this.#end();
  }

  crash(cause: string): void {
    this.#end();
    [...this.#passengers].forEach((passenger) => passenger(cause));
  }

  #end(): void {
    this.#worker.terminate();
    if (Thread.#shared === this) Thread.#shared = undefined;
    if (Thread.#spare === this) Thread.#spare = undefined;
  }
}

function startWorker(): Worker {
  if (new URL(import.meta.url).origin === self.origin) {
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module", name: "mlv" });
  }
  // A worker's script must come from the page's own origin, but it may import from any.
  const address = JSON.stringify(new URL("./worker.js", import.meta.url));
  const script = `const worker = import(${address}); onmessage = (event) => worker.then((it) => it.serve(event), reportError);`;
  return new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { name: "mlv" });
}
