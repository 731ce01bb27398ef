import {
  ClipboardCheck,
  ExternalLink,
  Hammer,
  Play,
  Settings,
  Sparkles,
  Square,
  Wrench,
} from "lucide-preact";
import { Button, IconButton } from "../../common/button";
import { Badge } from "../../common/feedback";
import { FRAMEWORKS } from "../../common/format";
import { shortcutLabel } from "../../common/keyboard";
import { Menu, MenuItem, MenuSeparator } from "../../common/menu";
import { Evals } from "../dialogs/evals";
import { SendMessage } from "../dialogs/message";
import { AgentSettings } from "../dialogs/settings";
import { RunTool } from "../dialogs/tool";
import { ACTIONS } from "../state/jobs";
import { type Project, useProject, useView } from "../state/project";
import { openDialog } from "../state/workspace";
import type { JobAction } from "../types";

export const begin = (project: Project, action: JobAction) =>
  action === "run" ? openDialog(<SendMessage />) : project.start(action);

export function Toolbar() {
  const project = useProject();
  const view = useView();
  const { assistantOpen, jobs } = project;
  const preview = jobs.of("preview")?.url;
  return (
    <header class="toolbar row">
      <h2 class="truncate">{view.name}</h2>
      <Badge>{FRAMEWORKS[view.framework]}</Badge>
      {view.mode === "advanced" && <Badge tone="amber">Advanced mode</Badge>}
      <IconButton
        small
        icon={Settings}
        label="Agent settings"
        onClick={() => openDialog(<AgentSettings />)}
      />
      <span class="grow" />
      {preview && (
        <a class="button" data-variant="ghost" href={preview} target="_blank" rel="noopener">
          <span class="live-dot" />
          Open Playground
          <ExternalLink />
        </a>
      )}
      <Button
        icon={Sparkles}
        title={shortcutLabel("I")}
        aria-pressed={assistantOpen.value}
        onClick={() => (assistantOpen.value = !assistantOpen.value)}
      >
        Build with AI
      </Button>
      <Button icon={Hammer} busy={jobs.isRunning("build")} onClick={() => project.start("build")}>
        Build agent
      </Button>
      <Menu variant="primary" icon={Play} label="Run & test">
        <ActionItem action="preview" />
        <ActionItem action="run" />
        <MenuItem icon={Wrench} hint="One call, from a form" onSelect={() => openDialog(<RunTool />)}>
          Run a tool…
        </MenuItem>
        <MenuSeparator />
        <ActionItem action="test" />
        <ActionItem action="smoke" />
        <MenuItem
          icon={ClipboardCheck}
          hint="Live: scores the sets in evals/"
          onSelect={() => openDialog(<Evals />)}
        >
          Run evals…
        </MenuItem>
        <MenuSeparator />
        <ActionItem action="sync" />
      </Menu>
    </header>
  );
}

function ActionItem({ action }: { action: JobAction }) {
  const project = useProject();
  const { icon, name, label, hint } = ACTIONS[action];
  return project.jobs.isRunning(action) ? (
    <MenuItem icon={Square} hint="Running now" onSelect={() => project.stop(action)}>
      Stop {name.toLowerCase()}
    </MenuItem>
  ) : (
    <MenuItem icon={icon} hint={hint} onSelect={() => begin(project, action)}>
      {label}
    </MenuItem>
  );
}
