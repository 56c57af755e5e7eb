import type { Diagnostic, SqlLocation } from "./messages.js";
import type { ResultSet } from "./sql-document.js";

/** A failure that the engine, or the library around it, can name. */
export class MlvError extends Error {
  override readonly name = "MlvError";
  /** Such as `TABLE_OR_VIEW_NOT_FOUND`. */
  readonly class: string;
  /** What to try instead. */
  readonly help: string | null;
  readonly location: SqlLocation | null;
  /** The rows of the statements before the failure, and of a refresh that failed. */
  readonly resultSets: ResultSet[];

  constructor(diagnostic: Diagnostic, resultSets: ResultSet[] = []) {
    super(diagnostic.message);
    this.class = diagnostic.class;
    this.help = diagnostic.help;
    this.location = diagnostic.location;
    this.resultSets = resultSets;
  }
}

export function diagnostic(errorClass: string, message: string, help: string | null = null): Diagnostic {
  return { class: errorClass, message, help, span: null, location: null };
}

export function diagnosticOf(error: unknown): Diagnostic {
  if (error instanceof MlvError) return diagnostic(error.class, error.message, error.help);
  return diagnostic("INTERNAL_ERROR", String(error));
}

export const LAKE_CLOSED = diagnostic("LAKE_CLOSED", "The lake is closed.");

export const RESULT_TOO_LARGE = diagnostic(
  "MLV_OUT_OF_MEMORY",
  "The statements ran, but their rows are more text than this browser can hold.",
  "Return fewer rows, or store them with CREATE TABLE ... AS.",
);

export function engineLoadFailed(cause: string): Diagnostic {
  return diagnostic(
    "ENGINE_LOAD_FAILED",
    `The engine could not be loaded: ${cause}`,
    "Serve worker.js and the engine folder beside mlv.js, with Access-Control-Allow-Origin if the page is on another origin.",
  );
}

export function storageUnavailable(cause: string): Diagnostic {
  return diagnostic(
    "STORAGE_UNAVAILABLE",
    `This page cannot store a lake: ${cause}`,
    'Open the lake with storage: "memory".',
  );
}
