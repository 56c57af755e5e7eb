// A lake as format 1 lays it in a browser's storage. Visitors' browsers hold this, so it never follows www/js/stores.

import { FILE_TIME_MS } from "../lakes/format-1.mjs";

/** Writes the database of the lake `name`, from a Map of paths and Buffers. */
export function storeLake(page, name, files) {
  const entries = [...files].map(([path, bytes]) => [path, bytes.toString("base64")]);
  return page.evaluate(writeLake, [name, entries, FILE_TIME_MS]);
}

async function writeLake([name, entries, modified]) {
  const opening = indexedDB.open(`mlv:${name}`, 1);
  opening.onupgradeneeded = () => {
    const files = opening.result.createObjectStore("files", { keyPath: "info.path" });
    files.createIndex("parent", "parent");
    const contents = opening.result.createObjectStore("contents");
    for (const [path, base64] of entries) {
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      files.add({ info: { path, size: bytes.length, modified }, parent: path.slice(0, path.lastIndexOf("/") + 1) });
      contents.add(bytes.length > 32768 ? new Blob([bytes]) : bytes, path);
    }
  };
  await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
  opening.result.close();
}

/** Makes a stored lake the playground's current one, with a script, and with a zip and a script to Reset to. */
export function rememberLake(page, name, script, savedZip, savedScript) {
  const tabs = (text) => JSON.stringify({ all: [{ id: 0, name: "Script", text }], active: 0 });
  const record = { title: "Mine", storedAs: name, sample: "shop", isSimulated: true, isFilled: true, savedAt: 1e12 };
  const items = { "mlv.lakes": JSON.stringify([record]), "mlv.scripts.Mine": tabs(script) };
  return page.evaluate(writeMemories, [items, [...savedZip], tabs(savedScript)]);
}

async function writeMemories([items, zip, scripts]) {
  Object.assign(localStorage, items);
  const opening = indexedDB.open("mlv-saves", 1);
  const save = [new Blob([new Uint8Array(zip)]), scripts];
  opening.onupgradeneeded = () => opening.result.createObjectStore("saves").add(save, "Mine");
  await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
  opening.result.close();
}

/** All of a lake's database: its version, and each store's keys, indexes and values. Bytes become a kind and a hash. */
export function dumpLake(page, name) {
  return page.evaluate(async (name) => {
    const result = (request) =>
      new Promise((resolve, onerror) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror }));
    async function plain(value) {
      if (!(value instanceof Blob || value instanceof Uint8Array)) return value;
      const hash = await crypto.subtle.digest("SHA-1", await new Blob([value]).arrayBuffer());
      return [value.constructor.name, new Uint8Array(hash).join()];
    }
    const database = await result(indexedDB.open(`mlv:${name}`));
    const stores = {};
    for (const storeName of database.objectStoreNames) {
      const store = database.transaction(storeName).objectStore(storeName);
      const indexes = [...store.indexNames].map((index) => [index, store.index(index).keyPath]);
      const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
      stores[storeName] = { keyPath: store.keyPath, indexes, keys, values: await Promise.all(values.map(plain)) };
    }
    database.close();
    return { version: database.version, stores };
  }, name);
}
