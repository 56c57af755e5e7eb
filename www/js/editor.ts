// The playground's SQL editor.

import { acceptCompletion, autocompletion, closeCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { diagnosticCount, lintKeymap, setDiagnostics, type Diagnostic } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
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
import type { Finding, FunctionEntry } from "./messages.js";

export interface EditorOptions {
  doc: string;
  isReadOnly?: boolean;
  /** Hears every change, including those of `setText`, `insert` and `append`, before they return. */
  onChange(text: string): void;
  onMove?(): void;
  onCommand(command: "run" | "runStatement" | "format"): void;
}

/** Offsets count UTF-16 code units of `text()`, in which every line ends in "\n". */
export interface Editor {
  text(): string;
  /** Replaces everything, as one step that can be undone. */
  setText(text: string): void;
  /** Shows another document. One that has been shown under this key, with this text, keeps its cursor and its undo. */
  open(key: number, text: string): void;
  selection(): { from: number; to: number; text: string };
  /** Replaces the selection. */
  insert(text: string): void;
  /** Adds a statement at the end, and selects it. */
  append(text: string): void;
  focus(): void;
  /** Underlines a range until the next edit, in the place of any findings. */
  showError(from: number, to: number, message: string): void;
  showFindingsJson(json: string): void;
  clearError(): void;
  /** Offers the names in `{"schema": {"table": ["column"]}}` for completion. */
  setSchemaJson(json: string): void;
  setFunctionsJson(json: string): void;
}

export function createEditor(parent: HTMLElement, options: EditorOptions): Editor {
  const [language, parked] = [new Compartment(), new Map<number, EditorState>()];
  let [schemas, functions]: [LakeSchemas, FunctionEntry[]] = [{}, []];
  let [shownKey, hasRunError] = [0, false];
  const command = (key: string, name: Parameters<EditorOptions["onCommand"]>[0]) => ({
    key,
    run: (view: EditorView) => (closeCompletion(view), options.onCommand(name), true),
  });
  const extensions = [
    lineNumbers(),
    highlightActiveLineGutter(),
    highlightSpecialChars(),
    drawSelection(),
    history(),
    bracketMatching(),
    autocompletion({ icons: false }),
    // Or a list that was still being made would open over an editor that has been left.
    EditorView.domEventHandlers({ blur: (_, view) => void closeCompletion(view) }),
    keymap.of([
      command("Mod-Enter", "run"),
      command("Shift-Enter", "runStatement"),
      command("Shift-Alt-f", "format"),
      // Tab otherwise moves the focus on, so that the editor is no trap for a keyboard user.
      { key: "Tab", run: acceptCompletion },
      ...defaultKeymap,
      ...historyKeymap,
      ...searchKeymap,
      ...lintKeymap,
    ]),
    language.of(sparkSql(schemas, functions)),
    theme,
    EditorState.readOnly.of(options.isReadOnly ?? false),
    EditorView.contentAttributes.of({ "aria-label": "SQL editor", tabindex: "0" }),
    EditorView.updateListener.of((update) => {
      if (update.docChanged) {
        if (hasRunError) editor.clearError();
        options.onChange(editor.text());
      } else if (update.selectionSet) options.onMove?.();
    }),
  ];
  const view = new EditorView({ parent, doc: options.doc, extensions });
  const relearn = () => view.dispatch({ effects: language.reconfigure(sparkSql(schemas, functions)) });
  const underline = (from: number, to: number, severity: Diagnostic["severity"], message: string): Diagnostic => {
    const clamp = (offset: number, least: number) => Math.min(Math.max(offset, least), view.state.doc.length);
    return { from: clamp(from, 0), to: clamp(to, clamp(from, 0)), severity, message };
  };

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
    open(key, text) {
      editor.clearError();
      parked.set(shownKey, view.state);
      const earlier = parked.get((shownKey = key));
      view.setState(earlier?.doc.toString() === text ? earlier : EditorState.create({ doc: text, extensions }));
      relearn();
    },
    selection() {
      const { from, to } = view.state.selection.main;
      return { from, to, text: view.state.sliceDoc(from, to) };
    },
    insert(text) {
      if (!options.isReadOnly) view.dispatch(view.state.replaceSelection(text), { scrollIntoView: true });
    },
    append(text) {
      if (options.isReadOnly) return;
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
      const error = underline(from, to, "error", message);
      hasRunError = true;
      view.dispatch(setDiagnostics(view.state, [error]), {
        effects: EditorView.scrollIntoView(error.from, { yMargin: 40 }),
      });
    },
    showFindingsJson(json) {
      const marks = (JSON.parse(json) as Finding[]).flatMap(({ location, severity, message, help }) =>
        location
          ? [
              underline(
                location.from,
                location.to,
                severity === "error" ? severity : "warning",
                `${message} ${help ?? ""}`,
              ),
            ]
          : [],
      );
      if (!hasRunError) view.dispatch(setDiagnostics(view.state, marks));
    },
    clearError() {
      hasRunError = false;
      if (diagnosticCount(view.state) > 0) view.dispatch(setDiagnostics(view.state, []));
    },
    setSchemaJson(json) {
      schemas = JSON.parse(json) as LakeSchemas;
      relearn();
    },
    setFunctionsJson(json) {
      functions = JSON.parse(json) as FunctionEntry[];
      relearn();
    },
  };
  return editor;
}
