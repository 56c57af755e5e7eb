import type { Column } from "./messages.js";

/** What a script returned: one result set for each statement that gave rows. */
export interface SqlDocument {
  resultSetCount: number;
  resultSets: ResultSet[];
}

export interface ResultSet {
  columns: Column[];
  rowCount: number;
  rows: Record<string, Value>[];
}

/** An integer that a `number` cannot hold is a `bigint`, and such a decimal is a `string`. */
export type Value = null | boolean | number | bigint | string | Value[] | { [key: string]: Value };

/** Any decimal of this many digits survives a trip through a double. */
const DOUBLE_DIGITS = 15;

export function parseSqlDocument(json: string): SqlDocument {
  return JSON.parse(json, (_key, value: unknown, context?: { source: string }) => {
    if (typeof value !== "number") return value;
    if (!context) throw new Error("This browser is too old to read JSON numbers exactly. Use request() or update it.");
    return exactNumber(value, context.source);
  }) as SqlDocument;
}

function exactNumber(nearest: number, text: string): number | bigint | string {
  if (text.length <= DOUBLE_DIGITS) return nearest;
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(nearest) ? nearest : BigInt(text);
  const digits = significantDigits(text);
  const shortest = significantDigits(String(nearest));
  // A double midway between two shortest forms may be printed as either, and is still a double.
  return digits === shortest || digits === significantDigits(nearest.toPrecision(shortest.length || 1))
    ? nearest
    : text;
}

function significantDigits(text: string): string {
  return text.replace(/e.*|[-.]/gi, "").replace(/^0+|0+$/g, "");
}
