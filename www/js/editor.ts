// The playground's SQL editor.

import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { diagnosticCount, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Compartment } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { sparkSql, type LakeSchemas } from "./editor/spark-sql.js";
import { theme } from "./editor/theme.js";

export interface EditorOptions {
  doc: string;
  /** Hears every change, including those of `setText`, `insert` and `append`, before they return. */
  onChange(text: string): void;
  /** Hears Ctrl+Enter, or Cmd+Enter on a Mac. */
  onRun(): void;
}

/** Offsets count UTF-16 code units of `text()`, in which every line ends in "\n". */
export interface Editor {
  text(): string;
  /** Replaces everything, as one step that can be undone. */
  setText(text: string): void;
  selection(): { from: number; to: number; text: string };
  /** Replaces the selection. */
  insert(text: string): void;
  /** Adds a statement at the end, and selects it. */
  append(text: string): void;
  focus(): void;
  /** Underlines a range until the next edit. */
  showError(from: number, to: number, message: string): void;
  clearError(): void;
  /** Offers the names in `{"schema": {"table": ["column"]}}` for completion. */
  setSchemaJson(json: string): void;
}

export function createEditor(parent: HTMLElement, options: EditorOptions): Editor {
  const language = new Compartment();
  const run = () => {
    options.onRun();
    return true;
  };
  const view = new EditorView({
    parent,
    doc: options.doc,
    extensions: [
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars(),
      drawSelection(),
      history(),
      bracketMatching(),
      autocompletion({ icons: false }),
      keymap.of([
        { key: "Mod-Enter", run },
        // Tab otherwise moves the focus on, so that the editor is no trap for a keyboard user.
        { key: "Tab", run: acceptCompletion },
        ...defaultKeymap,
        ...historyKeymap,
        ...searchKeymap,
      ]),
      language.of(sparkSql({})),
      theme,
      EditorView.contentAttributes.of({ "aria-label": "SQL editor" }),
      EditorView.updateListener.of((update) => {
        if (!update.docChanged) return;
        editor.clearError();
        options.onChange(editor.text());
      }),
    ],
  });

  const editor: Editor = {
    text: () => view.state.doc.toString(),
    setText(text) {
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: text },
        selection: { anchor: 0 },
        annotations: isolateHistory.of("full"),
        scrollIntoView: true,
      });
    },
    selection() {
      const { from, to } = view.state.selection.main;
      return { from, to, text: view.state.sliceDoc(from, to) };
    },
    insert: (text) => view.dispatch(view.state.replaceSelection(text), { scrollIntoView: true }),
    append(text) {
      const end = view.state.doc.length;
      const before = editor.text().trimEnd();
      // A last statement with no semicolon would run into the new one.
      const gap = before === "" ? "" : `${before.endsWith(";") ? "" : "\n;"}\n\n`;
      const insert = view.state.toText(gap + text);
      view.dispatch({
        changes: { from: before.length, to: end, insert },
        selection: { anchor: before.length + insert.length, head: before.length + gap.length },
        scrollIntoView: true,
      });
      view.focus();
    },
    focus: () => view.focus(),
    showError(from, to, message) {
      const clamp = (offset: number, least: number) => Math.min(Math.max(offset, least), view.state.doc.length);
      const start = clamp(from, 0);
      view.dispatch(setDiagnostics(view.state, [{ from: start, to: clamp(to, start), severity: "error", message }]), {
        effects: EditorView.scrollIntoView(start, { yMargin: 40 }),
      });
    },
    clearError() {
      if (diagnosticCount(view.state) > 0) view.dispatch(setDiagnostics(view.state, []));
    },
    setSchemaJson: (json) =>
      view.dispatch({ effects: language.reconfigure(sparkSql(JSON.parse(json) as LakeSchemas)) }),
  };
  return editor;
}

export { droppedFiles } from "./dropped.js";
