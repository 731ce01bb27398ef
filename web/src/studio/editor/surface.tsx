import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Text } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  keymap,
} from "@codemirror/view";
import { effect } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { appearance, shadowOf } from "../../common/code/setup";
import { faultText } from "../shell/problems";
import type { Buffer } from "../state/buffers";
import { useProject } from "../state/project";
import type { Diagnostic } from "../types";

// Ctrl+I opens the assistant.
const KEYS = [
  ...closeBracketsKeymap,
  ...defaultKeymap.filter(({ key }) => key !== "Mod-i"),
  ...searchKeymap,
  ...historyKeymap,
  indentWithTab,
];

/** CodeMirror, kept in step with a buffer and with the project's diagnostics. */
export function Surface({ buffer }: { buffer: Buffer }) {
  const { diagnostics } = useProject();
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const root = shadowOf(host.current!);
    const view = new EditorView({ state: buffer.editorState ?? firstState(buffer), parent: root, root });
    view.dispatch({ effects: EditorView.scrollIntoView(view.state.selection.main.head, { y: "center" }) });
    view.focus();
    const effects = [
      effect(() => showText(view, buffer.text.value)),
      effect(() => {
        const faults = diagnostics.value.filter((fault) => fault.path === buffer.path);
        view.dispatch(
          setDiagnostics(
            view.state,
            faults.map((fault) => marker(view.state.doc, fault)),
          ),
        );
      }),
      effect(() => {
        if (buffer.wantedLine.value === undefined) return;
        const { from } = lineAt(view.state.doc, buffer.wantedLine.value);
        view.dispatch({
          selection: { anchor: from },
          effects: EditorView.scrollIntoView(from, { y: "center" }),
        });
        view.focus();
        buffer.wantedLine.value = undefined;
      }),
    ];
    return () => {
      effects.forEach((stop) => stop());
      buffer.editorState = view.state;
      view.destroy();
    };
  }, [buffer]);
  return <div ref={host} class="editor-surface" />;
}

function firstState(buffer: Buffer) {
  const extensions = [
    appearance(buffer.path),
    history(),
    drawSelection(),
    indentOnInput(),
    indentUnit.of(buffer.path.endsWith(".py") ? "    " : "  "),
    bracketMatching(),
    closeBrackets(),
    autocompletion({ activateOnTyping: false }),
    search({ top: true }),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    highlightSelectionMatches(),
    keymap.of(KEYS),
    EditorView.domEventHandlers({ beforeinput: typeOverSelection, compositionstart: clearSelection }),
    EditorState.allowMultipleSelections.of(true),
    EditorView.contentAttributes.of({ "aria-label": buffer.path }),
    // Not within the update, where the buffer's listeners could not dispatch.
    EditorView.updateListener.of(
      ({ docChanged, view }) =>
        docChanged && queueMicrotask(() => (buffer.text.value = view.state.doc.toString())),
    ),
  ];
  return EditorState.create({ doc: buffer.text.peek(), extensions });
}

/** Left to itself, Chromium wraps text typed over a selection in an inline style, which the policy forbids. */
function typeOverSelection({ inputType, data: text }: InputEvent, view: EditorView) {
  const { from, to } = view.state.selection.main;
  if (inputType !== "insertText" || !text || from === to) return false;
  const insert = () =>
    view.state.update(view.state.replaceSelection(text), { userEvent: "input.type", scrollIntoView: true });
  const handlers = view.state.facet(EditorView.inputHandler);
  if (!handlers.some((handle) => handle(view, from, to, text, insert))) view.dispatch(insert());
  return true;
}

function clearSelection(_: Event, view: EditorView) {
  if (!view.state.selection.main.empty) view.dispatch(view.state.replaceSelection(""));
}

function showText(view: EditorView, text: string) {
  if (text === view.state.doc.toString()) return;
  const anchor = Math.min(view.state.selection.main.head, text.length);
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, selection: { anchor } });
}

const lineAt = (text: Text, number: number | null) =>
  text.line(Math.min(Math.max(number ?? 1, 1), text.lines));

function marker(text: Text, fault: Diagnostic) {
  const line = lineAt(text, fault.line);
  const from = line.to - line.text.trimStart().length;
  return {
    from,
    to: line.to,
    severity: fault.severity,
    message: `${faultText(fault)}\n${fault.repair ?? ""}`.trim(),
  };
}
