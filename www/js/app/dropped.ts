/** The files of a drop, each with its path, from inside any folders too. Call it before the event ends. */
export async function droppedFiles(data: DataTransfer): Promise<[string, File][]> {
  const items = [...data.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : Promise.resolve<[string, File][]>(file ? [[file.name, file]] : []);
  });
  return (await Promise.all(found)).flat();
}

async function filesIn(entry: FileSystemEntry): Promise<[string, File][]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const [reader, files] = [(entry as FileSystemDirectoryEntry).createReader(), [] as [string, File][][]];
  // A reader gives a folder's entries a hundred at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files.flat();
    files.push((await Promise.all(entries.map(filesIn))).flat());
  }
}
