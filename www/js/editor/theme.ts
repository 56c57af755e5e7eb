// Every colour is one of the page's CSS variables, so the editor follows its light and dark themes.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const BORDER = "1px solid var(--border)";
const tint = (variable: string, percent: number) => `color-mix(in srgb, var(${variable}) ${percent}%, transparent)`;

const chrome = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", color: "var(--text)", backgroundColor: "var(--surface)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
  ".cm-content": { padding: "8px 0" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "var(--selection)",
  },
  ".cm-specialChar": { color: "var(--danger)" },
  "&.cm-focused .cm-matchingBracket": { backgroundColor: tint("--accent", 25) },
  "&.cm-focused .cm-nonmatchingBracket": { backgroundColor: tint("--danger", 25) },

  ".cm-gutters": { color: "var(--muted)", backgroundColor: "var(--surface)", borderColor: "var(--border)" },
  ".cm-activeLineGutter": { color: "var(--text)", backgroundColor: "transparent" },

  ".cm-panels": { color: "var(--text)", backgroundColor: "var(--surface-2)" },
  ".cm-panels-bottom": { borderTop: BORDER },
  ".cm-panel button, .cm-textfield": { color: "var(--text)" },
  ".cm-textfield, .cm-button, .cm-button:active": { background: "var(--surface)", border: BORDER, borderRadius: "4px" },
  ".cm-searchMatch": { backgroundColor: tint("--accent", 20) },
  ".cm-searchMatch-selected": { backgroundColor: tint("--accent", 40) },

  ".cm-tooltip": { color: "var(--text)", backgroundColor: "var(--surface-2)", border: BORDER, borderRadius: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { color: "var(--text)", background: "var(--selection)" },

  ".cm-diagnostic-error": { borderLeftColor: "var(--danger)", maxWidth: "60ch" },
  ".cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--danger)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-diagnostic-warning": { borderLeftColor: "var(--warn)", maxWidth: "60ch" },
  ".cm-lintRange-warning": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--warn)",
    textUnderlineOffset: "3px",
  },
  ".cm-signature": { display: "grid", maxWidth: "60ch", padding: "4px 8px", color: "var(--muted)" },
  ".cm-signature code": { color: "var(--text)" },
  "&:not(.cm-focused) .cm-signature": { display: "none" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-lintPoint:after": { borderBottomColor: "var(--danger)" },
});

const syntax = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--code-keyword)" },
  { tag: tags.string, color: "var(--code-string)" },
  // A name in backticks.
  { tag: tags.special(tags.string), color: "var(--text)" },
  { tag: tags.number, color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--code-comment)" },
  { tag: tags.typeName, color: "var(--code-type)" },
]);

export const theme = [chrome, syntaxHighlighting(syntax)];
