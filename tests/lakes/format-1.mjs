// The lakes in format-1/ and their checks. format_1.py is its twin for the command.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inflateRawSync } from "node:zlib";

/** The lakes remember their source files' times to the millisecond, which neither git nor a zip keeps. */
export const FILE_TIME_MS = 1_772_351_999_123;

const read = (file) => readFileSync(new URL(`format-1/${file}`, import.meta.url));

export const zipOf = (name) => read(`${name}.zip`);

/** Each file's path and bytes. It reads only what Python writes: deflated entries, with their sizes before them. */
export function filesOf(name) {
  const [zip, files] = [zipOf(name), new Map()];
  for (let at = 0; zip.toString("latin1", at, at + 4) === "PK\x03\x04"; ) {
    const nameEnd = at + 30 + zip.readUInt16LE(at + 26);
    const start = nameEnd + zip.readUInt16LE(at + 28);
    const end = start + zip.readUInt32LE(at + 18);
    files.set(zip.toString("utf8", at + 30, nameEnd), inflateRawSync(zip.subarray(start, end)));
    at = end;
  }
  return files;
}

/** Each paragraph's SQL, with the rows or the error's class that its `-->` lines give. */
export function checks(name) {
  const paragraphs = read(`${name}.sql`).toString().split("\n\n");
  return paragraphs.map((paragraph) => {
    const [sql, ...expected] = paragraph.split("\n--> ");
    assert.ok(expected.length > 0, `This expects nothing: ${sql}`);
    return [sql, expected.map((line) => JSON.parse(line))];
  });
}
