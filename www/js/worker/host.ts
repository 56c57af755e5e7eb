import type { Remote } from "comlink";
import type { Host } from "../engine/mlv_engine.js";
import { nextTurn } from "../next-turn.js";
import type { PageApi, WorkerSetup } from "../protocol.js";
import { IndexedDbStore } from "../stores/indexed-db.js";
import { storeOnPage } from "../stores/memory.js";
import { httpGet } from "./http.js";
import { holdForLife, sharedLeases, workerLeases } from "./leases.js";

export async function openHost(setup: WorkerSetup, page: Remote<PageApi>): Promise<Host> {
  const services = { fetch: httpGet, pause: nextTurn, crashed: (message: string) => void page.crashed(message) };
  if (setup.storage === "memory") {
    return Object.assign(storeOnPage(page.memoryStore), services, { tryLock: workerLeases() });
  }
  await holdForLife(setup.lifeLock);
  return Object.assign(await IndexedDbStore.open(setup.name), services, { tryLock: sharedLeases(setup.name) });
}
