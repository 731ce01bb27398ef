import { Bot, ClipboardCheck, FileText, Plug, Plus, Search, Sparkles, Wrench } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useModal } from "../../common/dialog";
import type { Icon, Tone } from "../../common/icons";
import { Connections } from "../connections/dialog";
import { matches } from "../shell/parts";
import { begin } from "../shell/toolbar";
import { ACTIONS } from "../state/jobs";
import { type Project, useProject } from "../state/project";
import { choose, closeDialog, listing, openDialog, projectLabel } from "../state/workspace";
import type { JobAction } from "../types";
import { AddCapability } from "./capability";
import { Evals } from "./evals";
import { RunTool } from "./tool";

const MAX_RESULTS = 50;

interface Entry {
  icon: Icon;
  tone?: Tone;
  label: string;
  kind: string;
  run: () => void;
}

function entriesOf(project: Project): Entry[] {
  const command = (icon: Icon, label: string, run: () => void) => ({ icon, label, run, kind: "Command" });
  return [
    command(Plus, "Add capability", () => openDialog(<AddCapability />)),
    command(ClipboardCheck, "Run evals…", () => openDialog(<Evals />)),
    command(Wrench, "Run a tool…", () => openDialog(<RunTool />)),
    command(Sparkles, "Build with AI", () => (project.assistantOpen.value = true)),
    command(Plug, "MCP connections", () => openDialog(<Connections />)),
    ...Object.entries(ACTIONS).map(([action, { icon, label }]) =>
      command(icon, label, () => begin(project, action as JobAction)),
    ),
    ...[...project.items.value.values()].map(({ id, name, look }) => ({
      ...look,
      label: name,
      kind: look.label,
      run: () => project.reveal(id),
    })),
    ...Object.keys(project.view.value?.files ?? {}).map((path) => ({
      icon: FileText,
      label: path,
      kind: "File",
      run: () => project.edit(path),
    })),
    ...(listing.value?.projects ?? []).map((each) => ({
      icon: Bot,
      label: projectLabel(each),
      kind: "Project",
      run: () => choose(each.id),
    })),
  ];
}

/** Every command, capability, file and project, from the keyboard. */
export function Palette() {
  const dialog = useModal();
  const [query, setQuery] = useState("");
  const [position, setPosition] = useState(0);
  const found = entriesOf(useProject())
    .filter((entry) => query.split(" ").every((word) => matches(entry.label, word)))
    .slice(0, MAX_RESULTS);
  useEffect(
    () => dialog.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }),
    [position],
  );

  const run = (entry?: Entry) => {
    if (!entry) return;
    closeDialog();
    entry.run();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step) setPosition((position + step + found.length) % found.length);
    else run(found[position]);
  };
  const search = (text: string) => {
    setQuery(text);
    setPosition(0);
  };
  return (
    <dialog
      ref={dialog}
      class="dialog palette"
      aria-label="Go to"
      onClose={closeDialog}
      onClick={(event) => event.target === dialog.current && closeDialog()}
    >
      <label class="row">
        <Search class="faint" />
        <input
          class="grow"
          role="combobox"
          aria-label="Go to"
          aria-expanded
          aria-controls="palette"
          aria-activedescendant={`palette-${position}`}
          placeholder="Go to a capability, file, project or command"
          value={query}
          onInput={(event) => search(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <kbd>Esc</kbd>
      </label>
      <ul id="palette" class="plain-list" role="listbox">
        {found.map(({ icon: Icon, ...entry }, index) => (
          <li
            id={`palette-${index}`}
            class="row"
            role="option"
            aria-selected={index === position}
            onMouseMove={() => setPosition(index)}
            onClick={() => run(found[index])}
          >
            <Icon class="toned" data-tone={entry.tone ?? "neutral"} />
            <span class="grow truncate">{entry.label}</span>
            <span class="small faint">{entry.kind}</span>
          </li>
        ))}
        {!found.length && <li class="faint">Nothing matches.</li>}
      </ul>
    </dialog>
  );
}
