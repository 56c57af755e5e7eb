// The library's public names.

export { MlvError } from "./errors.js";
export type * from "./messages.js";
export { Lakehouse } from "./page/lakehouse.js";
export type { ConnectOptions, ExportOptions, OpenOptions, RequestOptions, SqlOptions } from "./page/lakehouse.js";
export type { ResultSet, SqlDocument, Value } from "./sql-document.js";
