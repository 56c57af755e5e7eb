import { deleteDB, openDB, type DBSchema, type IDBPDatabase } from "idb";
import { parentPrefix, type Bytes, type FileChange, type FileInfo, type FolderListing, type Store } from "./store.js";

/**
 * Larger files are Blobs, whose ranges can be read alone, and several times faster than from chunked records.
 * Smaller ones, such as commits, stay in the record, because each Blob costs a file on disk and a flush.
 */
const INLINE_LIMIT = 32 << 10;

interface LakeSchema extends DBSchema {
  /** Kept apart from the contents, so that a listing loads none. */
  files: { key: string; value: { info: FileInfo; parent: string }; indexes: { parent: string } };
  contents: { key: string; value: Bytes | Blob };
}

export class IndexedDbStore implements Store {
  #connection: IDBPDatabase<LakeSchema> | undefined;

  static async open(lakeName: string): Promise<IndexedDbStore> {
    const store = new IndexedDbStore();
    const disconnect = () => {
      store.#connection?.close();
      store.#connection = undefined;
    };
    store.#connection = await openDB<LakeSchema>(databaseName(lakeName), 1, {
      upgrade(database) {
        database.createObjectStore("files", { keyPath: "info.path" }).createIndex("parent", "parent");
        database.createObjectStore("contents");
      },
      // Another tab's deletion of the lake would otherwise wait for this one to close.
      blocking: disconnect,
      terminated: disconnect,
    });
    return store;
  }

  get #database(): IDBPDatabase<LakeSchema> {
    if (!this.#connection) throw new Error("The lake was deleted from this browser's storage. Open it again.");
    return this.#connection;
  }

  async head(path: string): Promise<FileInfo | undefined> {
    return (await this.#database.get("files", path))?.info;
  }

  async read(path: string, start: number, end: number): Promise<Bytes | undefined> {
    const range = (await this.#database.get("contents", path))?.slice(start, end);
    return range instanceof Blob ? new Uint8Array(await range.arrayBuffer()) : range;
  }

  write(path: string, bytes: Bytes, onlyIfAbsent: boolean): Promise<boolean> {
    return this.#commit([[path, bytes, Date.now()]], onlyIfAbsent);
  }

  async apply(changes: FileChange[]): Promise<void> {
    await this.#commit(changes, false);
  }

  async list(prefix: string): Promise<FileInfo[]> {
    return (await this.#database.getAll("files", keysUnder(prefix))).map((record) => record.info);
  }

  async listFolder(prefix: string): Promise<FolderListing> {
    const byParent = this.#database.transaction("files").store.index("parent");
    const files = (await byParent.getAll(prefix)).map((record) => record.info);
    const folders = [];
    let cursor = await byParent.openKeyCursor(keysUnder(prefix));
    while (cursor) {
      const folder = cursor.key.slice(0, cursor.key.indexOf("/", prefix.length));
      folders.push(folder);
      cursor = await cursor.continue(firstKeyPast(folder));
    }
    return { folders, files };
  }

  /** False when `onlyIfAbsent` and a file exists. */
  async #commit(changes: FileChange[], onlyIfAbsent: boolean): Promise<boolean> {
    const transaction = this.#database.transaction(["files", "contents"], "readwrite", { durability: "strict" });
    const [files, contents] = [transaction.objectStore("files"), transaction.objectStore("contents")];
    const requests = changes.flatMap(([path, bytes, modified = 0]): Promise<unknown>[] => {
      if (!bytes) return [files.delete(path), contents.delete(path)];
      const record = { info: { path, size: bytes.length, modified }, parent: parentPrefix(path) };
      // Storing a view would store the whole buffer behind it.
      const stored = bytes.length > INLINE_LIMIT ? new Blob([bytes]) : bytes.slice();
      return [onlyIfAbsent ? files.add(record) : files.put(record), contents.put(stored, path)];
    });
    try {
      await Promise.all([...requests, transaction.done]);
      return true;
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
      if (error.name === "ConstraintError") return false;
      const [path] = changes.find(([, bytes]) => bytes) ?? [];
      if (error.name !== "QuotaExceededError" || path === undefined) throw error;
      // In a private window Chromium goes on counting the refused bytes until a change commits, as a deletion may.
      await this.apply([[""]]);
      const advice = "Drop tables or delete files that you no longer need, or free some disk space.";
      throw new Error(`This site's browser storage is full, so ${path} was not written. ${advice}`, { cause: error });
    }
  }
}

export function deleteStoredLake(lakeName: string): Promise<void> {
  return deleteDB(databaseName(lakeName));
}

function databaseName(lakeName: string): string {
  return `mlv:${lakeName}`;
}

/** The keys that extend the prefix. */
function keysUnder(prefix: string): IDBKeyRange {
  if (!prefix) return IDBKeyRange.lowerBound("", true);
  return IDBKeyRange.bound(prefix, firstKeyPast(prefix.slice(0, -1)), true, true);
}

/** "0" is the character after "/", so this sorts just after everything in the folder. */
function firstKeyPast(folder: string): string {
  return `${folder}0`;
}
