// Completion of functions and of the columns in reach, and the signature of the call that the cursor is in.

import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { EditorState, Extension } from "@codemirror/state";
import { showTooltip, type Tooltip } from "@codemirror/view";
import { element } from "../dom.js";
import type { FunctionEntry } from "../messages.js";
import type { LakeSchemas } from "./spark-sql.js";

const QUIET_NODES = /String|Comment|QuotedIdentifier/;

function statementAt(state: EditorState, position: number): string {
  const [before, after] = [state.sliceDoc(0, position), state.sliceDoc(position)];
  return (before.slice(before.lastIndexOf(";") + 1) + after.split(";", 1).join("")).toLowerCase();
}

/** Those of each table that the statement names. */
function columnsInReach(schemas: LakeSchemas, statement: string): Completion[] {
  const words = new Set(statement.replaceAll("`", "").match(/[\p{L}\d_.]+/gu));
  const tables = Object.entries(schemas).flatMap(([schema, tables]) =>
    Object.entries(tables).filter(
      ([table]) => words.has(`${schema}.${table}`) || (schema === "dbo" && words.has(table)),
    ),
  );
  const written = (name: string) => (/^[a-z_]\w*$/i.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);
  return tables.flatMap(([table, columns]) =>
    columns.map((label) => ({ label, apply: written(label), detail: table, boost: 2 })),
  );
}

export function wordsInReach(schemas: LakeSchemas, functions: FunctionEntry[]): CompletionSource {
  const calls = functions.map(({ name, usage, summary }) => ({
    label: name,
    apply: `${name}(`,
    detail: usage.slice(name.length),
    info: summary,
    boost: -1,
  }));
  return (context) => {
    const word = context.matchBefore(/[\w.]*/);
    const isQuiet = QUIET_NODES.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
    if (!word || isQuiet || word.text.includes(".") || (!word.text && !context.explicit)) return null;
    const options = [...columnsInReach(schemas, statementAt(context.state, context.pos)), ...calls];
    return { from: word.from, options, validFor: /^\w*$/ };
  };
}

export function signatures(functions: FunctionEntry[]): Extension {
  const byName = new Map(functions.map((entry) => [entry.name, entry]));
  const tooltip = (state: EditorState): Tooltip | null => {
    const { head, empty } = state.selection.main;
    // Only while the call is being written: its last argument is still to come.
    if (!empty || !/[(,] ?$/.test(state.sliceDoc(Math.max(head - 2, 0), head))) return null;
    let node = syntaxTree(state).resolveInner(head, -1);
    while (node.parent && (node.name !== "Parens" || node.from >= head)) node = node.parent;
    const name = /\w+$/.exec(state.sliceDoc(Math.max(node.from - 40, 0), node.from))?.[0] ?? "";
    const entry = node.name === "Parens" && byName.get(name.toLowerCase());
    if (!entry) return null;
    const dom = element("div", { className: "cm-signature" }, element("code", {}, entry.usage), entry.summary);
    return { pos: node.from - name.length, above: true, create: () => ({ dom }) };
  };
  return showTooltip.compute(["selection", "doc"], tooltip);
}
