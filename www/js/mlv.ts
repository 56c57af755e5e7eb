// The library's public names.

export { MlvError } from "./errors.js";
export type * from "./messages.js";
export { Lakehouse, type OpenOptions, type RequestOptions, type SqlOptions } from "./page/lakehouse.js";
export type { ResultSet, SqlDocument, Value } from "./sql-document.js";
