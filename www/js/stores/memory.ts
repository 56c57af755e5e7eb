import { transfer, type Remote } from "comlink";
import { nextTurn } from "../next-turn.js";
import { parentPrefix, type Bytes, type FileChange, type FileInfo, type FolderListing, type Store } from "./store.js";

/** A few milliseconds of copying, after which the page gets its turn. */
const COPY_STEP = 4 << 20;

interface Folder {
  files: Map<string, { info: FileInfo; bytes: Bytes }>;
  childPrefixes: Set<string>;
}

/** Lives on the page, so that it outlives a worker. */
export class MemoryStore implements Store {
  readonly #foldersByPrefix = new Map<string, Folder>();

  head(path: string): Promise<FileInfo | undefined> {
    return Promise.resolve(this.#file(path)?.info);
  }

  async read(path: string, start: number, end: number): Promise<Bytes | undefined> {
    const range = this.#file(path)?.bytes.subarray(start, end);
    if (!range) return undefined;
    const copy = new Uint8Array(range.length);
    for (let at = 0; at < range.length; at += COPY_STEP) {
      if (at > 0) await nextTurn();
      copy.set(range.subarray(at, at + COPY_STEP), at);
    }
    return transfer(copy, [copy.buffer]);
  }

  write(path: string, bytes: Bytes, onlyIfAbsent: boolean): Promise<boolean> {
    if (onlyIfAbsent && this.#file(path)) return Promise.resolve(false);
    void this.apply([[path, bytes, Date.now()]]);
    return Promise.resolve(true);
  }

  apply(changes: FileChange[]): Promise<void> {
    for (const [path, bytes, modified = 0] of changes) {
      const parent = parentPrefix(path);
      if (bytes) {
        this.#makeFolder(parent).files.set(path, { info: { path, size: bytes.length, modified }, bytes });
      } else {
        this.#foldersByPrefix.get(parent)?.files.delete(path);
        this.#removeIfEmpty(parent);
      }
    }
    return Promise.resolve();
  }

  list(prefix: string): Promise<FileInfo[]> {
    return Promise.resolve(this.#filesUnder(prefix));
  }

  listFolder(prefix: string): Promise<FolderListing> {
    return Promise.resolve(this.#children(prefix));
  }

  clear(): void {
    this.#foldersByPrefix.clear();
  }

  #file(path: string) {
    return this.#foldersByPrefix.get(parentPrefix(path))?.files.get(path);
  }

  #children(prefix: string): FolderListing {
    const folder = this.#foldersByPrefix.get(prefix);
    return {
      folders: Array.from(folder?.childPrefixes ?? [], (child) => child.slice(0, -1)),
      files: Array.from(folder?.files.values() ?? [], (file) => file.info),
    };
  }

  #filesUnder(prefix: string): FileInfo[] {
    const { folders, files } = this.#children(prefix);
    return files.concat(folders.flatMap((folder) => this.#filesUnder(`${folder}/`)));
  }

  #makeFolder(prefix: string): Folder {
    let folder = this.#foldersByPrefix.get(prefix);
    if (!folder) {
      folder = { files: new Map(), childPrefixes: new Set() };
      this.#foldersByPrefix.set(prefix, folder);
      if (prefix) this.#makeFolder(parentPrefix(prefix)).childPrefixes.add(prefix);
    }
    return folder;
  }

  #removeIfEmpty(prefix: string): void {
    const folder = this.#foldersByPrefix.get(prefix);
    if (!prefix || !folder || folder.files.size > 0 || folder.childPrefixes.size > 0) return;
    this.#foldersByPrefix.delete(prefix);
    this.#foldersByPrefix.get(parentPrefix(prefix))?.childPrefixes.delete(prefix);
    this.#removeIfEmpty(parentPrefix(prefix));
  }
}

/** The worker's end of a `MemoryStore`. */
export function storeOnPage(remote: Remote<Store>): Store {
  return {
    head: (path) => remote.head(path),
    read: (path, start, end) => remote.read(path, start, end),
    write: (path, bytes, onlyIfAbsent) => remote.write(path, transfer(bytes, [bytes.buffer]), onlyIfAbsent),
    apply: (changes) => remote.apply(changes),
    list: (prefix) => remote.list(prefix),
    listFolder: (prefix) => remote.listFolder(prefix),
  };
}
