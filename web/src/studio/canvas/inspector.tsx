import { PencilLine, Play, Plus, Sparkles, Trash2, X } from "lucide-preact";
import { Fragment } from "preact";
import { Button, IconButton } from "../../common/button";
import { CodeView } from "../../common/code/views";
import { Badge, IconTile } from "../../common/feedback";
import { useLoad } from "../../common/hooks";
import { toast, toastError } from "../../common/toast";
import { StatusBadge } from "../../playground/parts/status";
import { Values } from "../../playground/parts/value";
import { AddCapability } from "../dialogs/capability";
import { DeleteCapability } from "../dialogs/deletion";
import { RunTool } from "../dialogs/tool";
import { Section, toggled } from "../shell/parts";
import { Problems } from "../shell/problems";
import { faultsOf, type Item } from "../state/items";
import { useProject, useView } from "../state/project";
import { openDialog } from "../state/workspace";
import type { Capability } from "../types";
import { GraphControls } from "./controls";
import { runsOf } from "./run";

export function Inspector({ item }: { item: Item }) {
  const project = useProject();
  const { look, details, agent, capability } = item;
  const faults = faultsOf(item, project.diagnostics.value);
  const askAssistant = () => {
    project.thread.files.value = toggled(project.thread.files.value, item.path, true);
    project.assistantOpen.value = true;
  };
  const offerDeletion = async (capability: Capability) => {
    await project.buffers.saveAll(); // so that Restore brings back the latest edits
    openDialog(<DeleteCapability capability={capability} />);
  };
  const turnMemoryOff = async () => {
    await project.switchMemory(item.path, false);
    toast("Memory is off. What it has stored stays.");
  };
  return (
    <aside class="side-panel inspector" aria-label="Inspector">
      <header class="row">
        <IconTile icon={look.icon} tone={look.tone} />
        <div class="grow">
          <h2 class="truncate">{item.name}</h2>
          <p class="small faint">{look.label}</p>
        </div>
        {details.badges.map((badge) => (
          <Badge tone={badge === "approval" ? "amber" : "neutral"}>{badge}</Badge>
        ))}
        <IconButton
          small
          icon={X}
          label="Close the inspector"
          onClick={() => (project.selected.value = undefined)}
        />
      </header>
      <div class="side-panel-body stack">
        {runsOf(item).map((run, at, all) => (
          <Section title={all.length > 1 ? `In this turn, run ${at + 1}` : "In this turn"}>
            {run.status !== "completed" && (
              <div class="row">
                <StatusBadge status={run.status} />
              </div>
            )}
            <Values titled={run.details} />
          </Section>
        ))}
        <div class="row wrap">
          <Button small icon={PencilLine} onClick={() => project.edit(item.path, details.line)}>
            Edit source
          </Button>
          {(capability?.kind === "tool" || capability?.kind === "mcp") && (
            <Button small icon={Play} onClick={() => openDialog(<RunTool item={item} />)}>
              {capability.kind === "tool" ? "Run tool" : "Run a tool"}
            </Button>
          )}
          <Button small icon={Sparkles} onClick={askAssistant}>
            Change with AI
          </Button>
          {typeof agent?.folder === "string" && (
            <Button small icon={Plus} onClick={() => openDialog(<AddCapability owner={agent.path} />)}>
              Add capability
            </Button>
          )}
          <GraphControls item={item} />
        </div>
        {faults.length > 0 && (
          <Section title="Problems">
            <Problems faults={faults} />
          </Section>
        )}
        {details.description && <p class="prose">{details.description}</p>}
        <dl class="facts">
          <FileFact label="File" path={item.path} />
          {agent?.instructions && <FileFact label="Instructions" path={agent.instructions} />}
          {Object.entries(details.facts).map(([label, value]) => (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd class="mono">{value}</dd>
            </Fragment>
          ))}
        </dl>
        {details.parameters.length > 0 && (
          <Section title="Parameters">
            <ul class="rows dense">
              {details.parameters.map((parameter) => (
                <li key={parameter.name} class="row">
                  <code>{parameter.name}</code>
                  <code class="grow truncate toned" data-tone="violet">
                    {parameter.type}
                  </code>
                  <code class="faint truncate">
                    {parameter.default === null ? "required" : `= ${parameter.default}`}
                  </code>
                </li>
              ))}
            </ul>
          </Section>
        )}
        {agent?.instructions ? (
          <SourcePreview title="Instructions" path={agent.instructions} />
        ) : (
          <SourcePreview title="Source" path={item.path} />
        )}
      </div>
      {capability?.kind === "memory" && (
        <footer>
          <Button
            small
            icon={Trash2}
            class="toned"
            data-tone="red"
            onClick={() => turnMemoryOff().catch(toastError)}
          >
            Turn memory off
          </Button>
        </footer>
      )}
      {capability?.removes && (
        <footer>
          <Button
            small
            icon={Trash2}
            class="toned"
            data-tone="red"
            onClick={() => offerDeletion(capability).catch(toastError)}
          >
            Delete capability…
          </Button>
        </footer>
      )}
    </aside>
  );
}

function FileFact({ label, path }: { label: string; path: string }) {
  const project = useProject();
  return (
    <>
      <dt>{label}</dt>
      <dd>
        <button class="file-link" onClick={() => project.edit(path)}>
          {path}
        </button>
      </dd>
    </>
  );
}

function SourcePreview({ title, path }: { title: string; path: string }) {
  const { api } = useProject();
  const { value: file } = useLoad(() => api.get("file", { path }), [path, useView()]);
  return file ? (
    <Section title={title}>
      <div class="source-preview">
        <CodeView path={path} text={file.text.trimEnd()} wrap={false} />
      </div>
    </Section>
  ) : null;
}
