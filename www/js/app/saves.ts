// The state that each named lake was saved in, for Reset to go back to.

import { openDB, type IDBPDatabase } from "idb";
import type { Bytes } from "../stores/store.js";

async function withSaves<T>(use: (database: IDBPDatabase) => Promise<T>): Promise<T> {
  const database = await openDB("mlv-saves", 1, { upgrade: (made) => void made.createObjectStore("saves") });
  return use(database).finally(() => database.close());
}

export async function putSave(lake: string, zip: Bytes, scripts: string): Promise<void> {
  await withSaves((database) => database.put("saves", [new Blob([zip]), scripts], lake));
}

export async function getSave(lake: string): Promise<[Bytes, string]> {
  const save = (await withSaves((database) => database.get("saves", lake))) as [Blob, string] | undefined;
  if (!save) throw new Error("The browser no longer has this lake's saved state.");
  return [new Uint8Array(await save[0].arrayBuffer()), save[1]];
}

export function deleteSave(lake: string): Promise<void> {
  return withSaves((database) => database.delete("saves", lake));
}
