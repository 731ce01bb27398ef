import { useSignalEffect } from "@preact/signals";
import { Code, FileX, X } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "../../common/button";
import { onDemand } from "../../common/demand";
import { Callout, EmptyState, Loading } from "../../common/feedback";
import { useAction } from "../../common/hooks";
import { shortcutLabel } from "../../common/keyboard";
import { toastError } from "../../common/toast";
import { DiscardEdits, FileActions, ResolveConflict } from "../dialogs/file";
import { Problems } from "../shell/problems";
import type { Buffer } from "../state/buffers";
import { type Project, useProject } from "../state/project";
import { openDialog } from "../state/workspace";
import { baseName } from "./files";
import { FileIcon, UnsavedMark } from "./icon";
import "./editor.css";

const Surface = onDemand(async () => (await import("./surface")).Surface);

const TYPING_PAUSE_MS = 300;

/** Checks the project as it would be with the unsaved edits, whenever typing pauses. */
export function useDraftDiagnostics({ buffers, view, draftDiagnostics, api }: Project) {
  useSignalEffect(() => {
    const drafts = buffers.unsaved.value.map((buffer) => [buffer.path, buffer.text.value]);
    if (!view.value || !drafts.length) {
      draftDiagnostics.value = undefined;
      return undefined;
    }
    let wanted = true;
    const check = async () => {
      const faults = await api.post("check", { drafts: Object.fromEntries(drafts) }).catch(() => undefined);
      if (wanted) draftDiagnostics.value = faults;
    };
    const timer = setTimeout(check, TYPING_PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  });
}

export function Editor() {
  const { buffers } = useProject();
  const active = buffers.active.value;
  if (!active) {
    return (
      <div class="editor">
        <EmptyState icon={Code} title="No file is open">
          Choose one in the sidebar, or press <kbd>{shortcutLabel("K")}</kbd>.
        </EmptyState>
      </div>
    );
  }
  return (
    <div class="editor">
      <div class="editor-bar row">
        <div class="editor-tabs">
          {buffers.all.value.map((buffer) => (
            <Tab key={buffer.path} buffer={buffer} />
          ))}
        </div>
        <FileActions path={active.path} />
        {active.saved.value && <Save buffer={active} />}
      </div>
      <File key={active.path} buffer={active} />
    </div>
  );
}

function Tab({ buffer }: { buffer: Buffer }) {
  const { buffers } = useProject();
  const close = () =>
    buffer.dirty.value ? openDialog(<DiscardEdits buffer={buffer} />) : buffers.close(buffer);
  const name = baseName(buffer.path);
  const isAmbiguous = buffers.all.value.some((other) => other !== buffer && baseName(other.path) === name);
  const tab = useRef<HTMLDivElement>(null);
  const active = buffers.active.value === buffer;
  useEffect(() => {
    if (!active) return undefined;
    // The strip narrows when Save or a panel appears, and the tab widens when it is marked as unsaved.
    const watcher = new ResizeObserver(() =>
      tab.current?.scrollIntoView({ block: "nearest", inline: "nearest" }),
    );
    watcher.observe(tab.current!);
    watcher.observe(tab.current!.parentElement!);
    return () => watcher.disconnect();
  }, [active]);
  return (
    <div ref={tab} class="editor-tab row" data-active={active}>
      <button class="row" title={buffer.path} onClick={() => (buffers.active.value = buffer)}>
        <FileIcon path={buffer.path} />
        {isAmbiguous ? buffer.path : name}
        <UnsavedMark buffers={[buffer]} />
      </button>
      <IconButton small icon={X} label={`Close ${buffer.path}`} onClick={close} />
    </div>
  );
}

function Save({ buffer }: { buffer: Buffer }) {
  const saving = useAction(() => buffer.save().catch(toastError));
  return buffer.dirty.value ? (
    <Button small variant="primary" busy={saving.busy} title={shortcutLabel("S")} onClick={saving.run}>
      Save
    </Button>
  ) : (
    <span class="small faint" role="status">
      Saved
    </span>
  );
}

function File({ buffer }: { buffer: Buffer }) {
  const project = useProject();
  const [conflict, failure] = [buffer.conflict.value, buffer.failure.value];
  if (failure)
    return (
      <EmptyState icon={FileX} tone="amber" title="This file cannot be edited here">
        {failure.message}
      </EmptyState>
    );
  if (!buffer.saved.value) return <Loading>Opening {buffer.path}…</Loading>;
  const faults = project.diagnostics.value.filter((fault) => fault.path === buffer.path);
  return (
    <>
      {conflict && (
        <div class="banner">
          <Callout
            status="warning"
            actions={
              <Button small onClick={() => openDialog(<ResolveConflict buffer={buffer} first={conflict} />)}>
                Compare and resolve
              </Button>
            }
          >
            {buffer.merging.value?.revision === conflict.revision
              ? "You are merging by hand. Save replaces the version on disk with this one."
              : `${buffer.path} was ${conflict.revision ? "changed" : "deleted"} on disk while you were editing it. Nothing has been overwritten.`}
          </Callout>
        </div>
      )}
      <Surface buffer={buffer} />
      {faults.length > 0 && project.drawer.value !== "problems" && (
        <div class="editor-problems">
          <Problems faults={faults} />
        </div>
      )}
    </>
  );
}
