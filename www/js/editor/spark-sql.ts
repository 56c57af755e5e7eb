import { sql, SQLDialect } from "@codemirror/lang-sql";
import type { Extension } from "@codemirror/state";
import type { FunctionEntry } from "../messages.js";
import { signatures, wordsInReach } from "./functions.js";

/** Column names, by table, by schema. */
export type LakeSchemas = Record<string, Record<string, string[]>>;

const SPARK_KEYWORDS = `
  add all alter analyze and anti any as asc between both by cascade case cast check cluster column columns comment
  constraint create cross cube current database databases default delete desc describe distinct distribute div drop
  else end escape evolution except exists explain extended filter first following for from full function functions
  group grouping having if ignore ilike in inner insert intersect interval into is join last lateral leading left like
  limit location matched merge minus natural not nulls of offset on options or order outer over overwrite partition
  partitioned partitions pivot preceding range regexp rename replace reset respect restrict right rlike rollup row
  rows schema schemas select semi set sets show sort source system_time system_version table tables tablesample target
  tblproperties temp temporary then to trailing truncate try_cast unbounded union unpivot unset update use using
  values view views when where window with`;

const LAKE_KEYWORDS = `
  copy copy_options credential delta detail dropped fail fileformat files format_options history lake materialized
  expect export given mismatch pattern prune publish refresh restore shortcut test upstream validate version`;

const OPERATIONS_KEYWORDS = `
  advance apply begin cancel clock cron daily declare do dry due elseif ends every exec land monthly optimize pause
  purge reorg resume retain run schedule schedules starts timeout vacuum vorder weekly zorder`;

const TYPES = `
  array bigint binary boolean byte char date dec decimal double float int integer long map numeric real short smallint
  string struct timestamp timestamp_ltz timestamp_ntz tinyint varchar void`;

const spaceSeparated = (words: string) => words.trim().replace(/\s+/g, " ");

const dialect = SQLDialect.define({
  keywords: spaceSeparated(SPARK_KEYWORDS + LAKE_KEYWORDS + OPERATIONS_KEYWORDS),
  types: spaceSeparated(TYPES),
  identifierQuotes: "`",
  doubleQuotedStrings: true,
  backslashEscapes: true,
  caseInsensitiveIdentifiers: true,
});

export function sparkSql(schemas: LakeSchemas, functions: FunctionEntry[]): Extension {
  const schema = withLiteralDots(schemas, (tables) => withLiteralDots(tables, (columns) => columns));
  return [
    sql({ dialect, schema, defaultSchema: "dbo", upperCaseKeywords: true }),
    dialect.language.data.of({ autocomplete: wordsInReach(schemas, functions) }),
    signatures(functions),
  ];
}

/** CodeMirror reads a bare dot in a key as one more level of nesting. */
function withLiteralDots<From, To>(byName: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(
    Object.entries(byName).map(([name, value]) => [name.replaceAll(".", "\\."), convert(value)]),
  );
}
