// The body of an %%agent cell is words for the team, so it should not be coloured as Python.

import { EditorState, Extension, Range } from "@codemirror/state";
import { Decoration, DecorationSet, EditorView } from "@codemirror/view";

import { AGENT_CELL } from "./cells";

const magicLine = Decoration.line({ class: "ak-magic-line" });
const proseLine = Decoration.line({ class: "ak-prose-line" });
const magic = Decoration.mark({ class: "ak-magic" });
const flag = Decoration.mark({ class: "ak-flag" });
const code = Decoration.mark({ class: "ak-code" });

function isAgentCell(state: EditorState): boolean {
  return AGENT_CELL.test(state.sliceDoc(0, 200));
}

function decorations(state: EditorState): DecorationSet {
  if (!isAgentCell(state)) return Decoration.none;
  const ranges: Range<Decoration>[] = [];
  let inBody = false;
  for (let number = 1; number <= state.doc.lines; number++) {
    const { from, text } = state.doc.line(number);
    const mark = (pattern: RegExp, decoration: Decoration) => {
      for (const { index, 0: found } of text.matchAll(pattern)) {
        ranges.push(decoration.range(from + index, from + index + found.length));
      }
    };
    ranges.push((inBody ? proseLine : magicLine).range(from));
    if (inBody) {
      mark(/`[^`]+`/g, code);
    } else {
      mark(/%%agent/g, magic);
      mark(/--[\w-]+/g, flag);
      inBody = text.includes("%%agent");
    }
  }
  return Decoration.set(ranges, true);
}

export const prose: Extension = [
  EditorView.decorations.compute(["doc"], decorations),
  EditorView.contentAttributes.compute(["doc"], (state): Record<string, string> =>
    isAgentCell(state) ? { class: "cm-lineWrapping" } : {},
  ),
];
