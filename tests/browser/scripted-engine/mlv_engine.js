// Stands in for the wasm engine, to reach the host directly and to fail in ways that the real one will not on demand.

export default async function init() {
  return { memory: new WebAssembly.Memory({ initial: 16 }) };
}

/** The "SQL" that matches no script is the document itself. */
export function jsonDocument(responseJson) {
  return JSON.parse(responseJson).document;
}

const never = () => new Promise(() => {});

function trap() {
  throw new WebAssembly.RuntimeError("unreachable");
}

const SCRIPTS = {
  hang: never,
  spin() {
    for (;;);
  },
  trap,
  "trap in a task"() {
    queueMicrotask(trap);
    return never();
  },
  "trap in a promise"() {
    Promise.resolve().then(trap);
    return never();
  },
  panic(engine) {
    engine.host.crashed("index out of bounds");
    trap();
  },
  async "yield until canceled"(engine) {
    engine.canceled = false;
    while (!engine.canceled) await engine.host.pause();
    return { class: "CANCELED", message: "Stopped by the engine." };
  },
};

export class Engine {
  static async open(host, name) {
    if (name === "refused") throw JSON.stringify({ class: "BAD_LAKE", message: "Not a lake." });
    globalThis.host = host;
    return Object.assign(new Engine(), { host });
  }

  free() {}

  async handle(requestJson, bytes, onEvent) {
    const { type, text, path } = JSON.parse(requestJson);
    if (type === "cancel") this.canceled = true;
    if (type === "putFile") await this.host.write(path, bytes, false);
    if (type !== "sql") return JSON.stringify({ type: "done" });
    for (const message of ["first", "second"]) onEvent(JSON.stringify({ type: "notice", message }));
    const error = (await SCRIPTS[text]?.(this)) ?? null;
    return JSON.stringify({ type: "sql", error, document: error ? '{"resultSets":[]}' : text });
  }
}
