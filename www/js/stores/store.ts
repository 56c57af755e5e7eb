export type Bytes = Uint8Array<ArrayBuffer>;

export interface FileInfo {
  path: string;
  size: number;
  /** Milliseconds since 1970. */
  modified: number;
}

export interface FolderListing {
  /** Full paths, with no trailing slash. */
  folders: string[];
  files: FileInfo[];
}

/** A file to store, with its time, or a path alone to delete. */
export type FileChange = [path: string, bytes: Bytes, modified: number] | [path: string];

/** A lake's files. A prefix is empty or ends in "/". Listings come in no particular order. */
export interface Store {
  head(path: string): Promise<FileInfo | undefined>;
  /** `end` is exclusive, and clamped to the file's size. */
  read(path: string, start: number, end: number): Promise<Bytes | undefined>;
  /** Atomic, and durable once resolved. Takes over `bytes`. False when `onlyIfAbsent` and the file exists. */
  write(path: string, bytes: Bytes, onlyIfAbsent: boolean): Promise<boolean>;
  /** Makes all the changes or none. Takes over their bytes. */
  apply(changes: FileChange[]): Promise<void>;
  /** Every file under the prefix. */
  list(prefix: string): Promise<FileInfo[]>;
  /** One level, at a cost that does not grow with what lies deeper. */
  listFolder(prefix: string): Promise<FolderListing>;
}

/** The prefix of the folder that holds a file or another folder. */
export function parentPrefix(pathOrPrefix: string): string {
  const path = pathOrPrefix.replace(/\/$/, "");
  return path.slice(0, path.lastIndexOf("/") + 1);
}
