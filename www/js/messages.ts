// The JSON of the `mlv-api` crate's types, which are documented there.

export type EngineRequest =
  | {
      type: "sql";
      text: string;
      params?: Record<string, string>;
      cells?: CellFormat;
      pageRows?: number | null;
      keepResults?: boolean;
      isSingle?: boolean;
      at?: number | null;
      guardsViews?: boolean;
    }
  | { type: "fetch"; cursor: number; offset: number; limit: number }
  | { type: "sort"; cursor: number; column: number | null; descending: boolean }
  | { type: "profile"; cursor: number; column: number }
  | { type: "lint"; text: string; at?: number | null }
  | { type: "format"; text: string }
  | { type: "functions" }
  | { type: "project"; files: SourceFile[]; action: Action; params?: Record<string, string>; cells?: CellFormat }
  | { type: "close"; cursor: number }
  | { type: "refresh"; views: string[]; full: boolean; withUpstream: boolean; verify: boolean; cells: CellFormat }
  | { type: "download"; cursor: number; format: FileFormat }
  | { type: "inspect"; path: string }
  | { type: "catalog" }
  | { type: "lineage" }
  | { type: "runs"; limit: number }
  | { type: "monitor"; days?: number; status?: Status | null; search?: string; limit?: number }
  | { type: "health"; table?: string | null }
  | { type: "schedules" }
  | { type: "putFile"; path: string }
  | { type: "deleteFile"; path: string }
  | { type: "export"; published: boolean }
  | { type: "import"; name: string }
  | { type: "setSecret"; name: string; value: string }
  | { type: "cancel" };

export type EngineResponse =
  | { type: "sql"; statements: StatementOutcome[]; error: Diagnostic | null }
  | { type: "rows"; rows: Cells[] }
  | ({ type: "profile" } & Profile)
  | { type: "lint"; findings: Finding[]; trial: Trial | null }
  | { type: "text"; text: string }
  | { type: "functions"; functions: FunctionEntry[] }
  | { type: "project"; findings: Finding[]; statements: StatementOutcome[]; tests: TestOutcome[]; files: SourceFile[] }
  | ({ type: "catalog" } & Catalog)
  | { type: "lineage"; nodes: LineageNode[] }
  | { type: "runs"; runs: Run[] }
  | ({ type: "monitor" } & Monitor)
  | { type: "health"; tables: TableHealth[] }
  | { type: "schedules"; schedules: Schedule[] }
  | ({ type: "imported" } & Imported)
  | { type: "inspection"; clauses: string; preview: NonNullable<StatementOutcome["result"]> }
  | { type: "done" }
  | { type: "error"; error: Diagnostic };

export type EngineEvent =
  | { type: "statementStarted"; index: number; total: number; summary: string }
  | { type: "statementFinished"; message: string }
  | { type: "notice"; message: string }
  | { type: "runStarted"; runId: string; trigger: string }
  | { type: "refreshStarted"; views: string[] }
  | { type: "viewStarted"; view: string }
  | { type: "progress"; target: string; rows: number }
  | ({ type: "viewFinished" } & ViewRun)
  | { type: "runFinished"; runId: string; status: Status }
  | { type: "clockMoved"; now: number };

export type CellFormat = "text" | "json";
export type FileFormat = "csv" | "json" | "parquet";
export type Cells = (string | null)[];
export type ObjectKind = "table" | "view" | "materializedLakeView" | "shortcut" | "files" | "missing";
export type Status = "InProgress" | "Completed" | "Failed" | "Skipped" | "Canceled";
export type Policy = "NoRefresh" | "IncrementalRefresh" | "FullRefresh";

export interface Diagnostic {
  class: string;
  message: string;
  help: string | null;
  span: Span | null;
  location: SqlLocation | null;
}

/** A range of bytes in UTF-8 text. */
export interface Span {
  start: number;
  end: number;
}

/** `line` and `column` count from 1; `from` and `to` are indexes into the SQL string. */
export interface SqlLocation {
  line: number;
  column: number;
  from: number;
  to: number;
}

export interface Column {
  name: string;
  /** As Spark prints it, such as `decimal(12,2)`. */
  type: string;
}

export interface StatementOutcome {
  span: Span;
  message: string | null;
  result: { columns: Column[]; rowCount: number; rows: Cells[]; cursor: number | null } | null;
  durationMs: number;
}

export interface Catalog {
  lake: string;
  currentSchema: string;
  simulatedTime: number | null;
  schemas: SchemaEntry[];
  files: FileEntry[];
}

export interface SchemaEntry {
  name: string;
  tables: TableEntry[];
}

export interface TableEntry {
  name: string;
  sqlName: string;
  kind: ObjectKind;
  columns: Column[];
  rows: number | null;
  problem: string | null;
}

export interface FileEntry {
  path: string;
  size: number;
}

export interface Imported {
  tables: string[];
  /** The zip held a whole lake, and not only Delta tables. */
  isLake: boolean;
}

export interface LineageNode {
  name: string;
  kind: ObjectKind;
  sources: string[];
  rows: number | null;
  rowsDropped: number;
  stale: boolean;
  problem: string | null;
  lastRun: ViewRun | null;
  outlook: Outlook | null;
}

export interface Forecast {
  policy: Policy;
  reason: string;
}

/** What a refresh would do to a view now. */
export interface Outlook {
  own: Forecast;
  fabric: Forecast;
  rowsToRead: number | null;
  bytesToRead: number | null;
  sourceRows: number;
  sourceBytes: number;
}

export interface Run {
  id: string;
  trigger: string;
  schedule: string | null;
  status: Status;
  startedAt: number;
  durationMs: number;
  simulatedMs: number;
  views: ViewRun[];
  steps: Step[];
  error: Diagnostic | null;
}

export interface Step {
  depth: number;
  text: string;
  input: string;
  output: string;
  status: Status;
  durationMs: number;
}

export interface ViewRun {
  view: string;
  status: Status;
  policy: Policy | null;
  reason: string;
  rowsAdded: number;
  rowsRemoved: number;
  rowsDropped: number;
  rowsRead: number;
  bytesRead: number;
  violations: { constraint: string; rows: number }[];
  startedAt: number;
  durationMs: number;
  error: Diagnostic | null;
}

export interface Monitor {
  runs: Run[];
  matching: number;
  totals: Totals;
  previous: Totals;
  days: { date: string; totals: Totals }[];
  violations: { view: string; constraint: string; rows: number[] }[];
  insights: { view: string; title: string; evidence: string; advice: string }[];
}

export interface Totals {
  completed: number;
  failed: number;
  skipped: number;
  canceled: number;
  completedMs: number;
  fullRefreshes: number;
  incrementalRefreshes: number;
  noRefreshes: number;
}

export interface TableHealth {
  table: string;
  anomalies: { code: number; description: string; evidence: string }[];
  problem: string | null;
  version: number;
  checkpointVersion: number | null;
  physicalRows: number;
  deletedRows: number;
  files: number;
  filesWithDeletions: number;
  bytes: number;
  histograms: [number[], number[], number[]];
}

export interface Schedule {
  id: string;
  name: string;
  timing: Timing;
  timeZone: string;
  starts: string | null;
  ends: string | null;
  timeoutMs: number | null;
  comment: string | null;
  isPaused: boolean;
  script: string;
  createdAt: number;
  nextRun: number | null;
}

export type Timing =
  | { type: "minutes" | "days"; count: number }
  | { type: "daily"; times: number[] }
  | { type: "weekly"; weekdays: number[]; times: number[] }
  | { type: "monthly"; every: number; days: number[]; times: number[] }
  | { type: "cron"; pattern: string };

export interface SourceFile {
  path: string;
  text: string;
  inFolder?: string | null;
  isLibrary?: boolean;
}

export type Action =
  | { type: "read" | "run" | "check" }
  | { type: "plan"; prune: boolean; withRows: boolean }
  | { type: "apply"; prune: boolean }
  | { type: "test"; filter: string }
  | { type: "export"; format: "notebook" | "ipynb" | "pipeline" };

export interface Finding extends Diagnostic {
  severity: "error" | "warning" | "note";
  file: string | null;
}

export interface TestOutcome {
  name: string;
  file: string;
  durationMs: number;
  failure: Finding | null;
}

export interface Trial {
  passing: number;
  dropped: number;
  failing: number;
  isPartial: boolean;
  rows: NonNullable<StatementOutcome["result"]>;
}

export interface FunctionEntry {
  name: string;
  usage: string;
  summary: string;
}

export interface Profile {
  nulls: number;
  distinct: number;
  min: string | null;
  max: string | null;
  top: [value: string, count: number][];
  histogram: number[];
}
