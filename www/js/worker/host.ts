import type { Remote } from "comlink";
import type { Host } from "../engine/mlv_engine.js";
import { nextTurn } from "../next-turn.js";
import type { PageApi, WorkerSetup } from "../protocol.js";
import { IndexedDbStore } from "../stores/indexed-db.js";
import { storeOnPage } from "../stores/memory.js";
import { httpGet } from "./http.js";
import { holdForLife, sharedLeases, workerLeases } from "./leases.js";

export async function openHost(setup: WorkerSetup, page: Remote<PageApi>, crashed: Host["crashed"]): Promise<Host> {
  const fetch: Host["fetch"] = async (url, range) => {
    if (setup.asksFirst && !(await page.mayFetch(url))) throw new Error("fetching from that host was not allowed");
    // A host that was allowed must not lead to one that was not.
    return httpGet(url, range, setup.asksFirst ? "error" : "follow");
  };
  const services = { fetch, pause: nextTurn, crashed };
  if (setup.storage === "memory") {
    return Object.assign(storeOnPage(page.memoryStore), services, { tryLock: workerLeases() });
  }
  await holdForLife(setup.lifeLock);
  return Object.assign(await IndexedDbStore.open(setup.name), services, { tryLock: sharedLeases(setup.name) });
}
