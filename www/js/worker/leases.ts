import type { Host } from "../engine/mlv_engine.js";

type TryLock = Host["tryLock"];

/** For a lake that only this worker can reach. */
export function workerLeases(): TryLock {
  const held = new Set<string>();
  return (name) => {
    if (held.has(name)) return Promise.resolve(undefined);
    held.add(name);
    return Promise.resolve(() => held.delete(name));
  };
}

/** For a lake that tabs share. The browser frees a Web Lock when its worker ends. */
export function sharedLeases(lakeName: string): TryLock {
  let released: Promise<unknown> = Promise.resolve();
  return async (name) => {
    // Releasing is asynchronous, and a lease just given up must not look held.
    await released;
    return new Promise((resolve, reject) => {
      const request = navigator.locks.request(
        JSON.stringify(["mlv", lakeName, name]),
        { ifAvailable: true },
        (lock) => {
          if (!lock) return resolve(undefined);
          return new Promise<void>((release) => {
            resolve(() => {
              release();
              released = released.then(() => request);
            });
          });
        },
      );
      request.catch(reject);
    });
  };
}

/** Resolves once the lock is held, and never releases it. */
export function holdForLife(lockName: string): Promise<void> {
  return new Promise((held, reject) => {
    navigator.locks.request(lockName, () => new Promise(() => held())).catch(reject);
  });
}
