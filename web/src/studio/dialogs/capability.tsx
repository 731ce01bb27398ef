import { Globe } from "lucide-preact";
import { useState } from "preact/hooks";
import { Dialog } from "../../common/dialog";
import { Callout, IconTile } from "../../common/feedback";
import { SelectField, TextField } from "../../common/fields";
import { useAction } from "../../common/hooks";
import { toast } from "../../common/toast";
import { Connections } from "../connections/dialog";
import { KINDS, ownerOptions } from "../kinds";
import { Choices } from "../shell/parts";
import { useProject, useView } from "../state/project";
import { closeDialog, openDialog } from "../state/workspace";
import { AddApi } from "./api";

const ADDABLE = {
  tool: { ...KINDS.tool, hint: "A function the model can call", example: "find_order", owned: true },
  subagent: { ...KINDS.subagent, hint: "A specialist to hand work to", example: "billing", owned: true },
  skill: { ...KINDS.skill, hint: "Know-how, loaded on demand", example: "refund-policy", owned: true },
  knowledge: { ...KINDS.knowledge, hint: "Documents to answer from", example: "handbook", owned: true },
  memory: { ...KINDS.memory, hint: "Facts kept about each user", example: "", owned: true },
  mcp: { ...KINDS.mcp, hint: "Tools from an MCP server", example: "", owned: true },
  api: {
    ...KINDS.mcp,
    icon: Globe,
    label: "HTTP API",
    hint: "Tools from an OpenAPI description",
    example: "",
    owned: true,
  },
  sandbox: { ...KINDS.sandbox, hint: "A place to run code", example: "python_runner", owned: true },
  lifecycle: { ...KINDS.lifecycle, hint: "Guardrails around each call", example: "audit", owned: false },
  context: {
    ...KINDS.lifecycle,
    label: "Context provider",
    hint: "A value for every invocation",
    example: "customer",
    owned: false,
  },
  task: { ...KINDS.task, hint: "Work done in the background", example: "send_report", owned: false },
  cron: { ...KINDS.cron, hint: "Work done at set times", example: "daily_digest", owned: false },
  eval: { ...KINDS.eval, hint: "Cases that score the agent", example: "greetings", owned: false },
};
type Addable = keyof typeof ADDABLE;
const NEXT_STEPS: Partial<Record<Addable, string>> = { mcp: "Open MCP connections", api: "Choose an API" };

export function AddCapability({ owner: preferred = "agent.py" }: { owner?: string }) {
  const project = useProject();
  const view = useView();
  const offered = Object.entries(ADDABLE).filter(([, { owned }]) => view.mode === "managed" || !owned);
  const [kind, setKind] = useState(offered[0]![0] as Addable);
  const [name, setName] = useState("");
  const [owner, setOwner] = useState(preferred);
  const owners = ownerOptions(view.root);
  const { owned, example, label } = ADDABLE[kind];

  const adding = useAction(async () => {
    if (kind === "mcp") return openDialog(<Connections />);
    if (kind === "api") return openDialog(<AddApi owner={owner} />);
    if (kind === "memory") {
      await project.switchMemory(owner, true);
      closeDialog();
      return project.reveal(`${owner}#memory/long_term`);
    }
    const [path = ""] = await project.api.post("capabilities", {
      kind,
      name: name.trim(),
      owner: owned ? owner : "agent.py",
    });
    await project.refresh();
    closeDialog();
    project.reveal(path);
    toast(`Added ${path}`, "success", { label: "Edit", run: () => project.edit(path) });
  });
  const footer = <Choices busy={adding.busy}>{NEXT_STEPS[kind] ?? `Add ${label.toLowerCase()}`}</Choices>;
  return (
    <Dialog
      size="medium"
      title="Add capability"
      description="Studio writes a working starting point into the project."
      onClose={closeDialog}
      onSubmit={adding.run}
      error={adding.error}
      footer={footer}
    >
      {view.mode === "advanced" && (
        <Callout>In advanced mode, tools and subagents are wired into the native agent in code.</Callout>
      )}
      <div class="choices" role="radiogroup" aria-label="Kind">
        {offered.map(([value, each]) => (
          <label key={value} class="choice">
            <input
              type="radio"
              name="kind"
              checked={kind === value}
              onChange={() => setKind(value as Addable)}
            />
            <IconTile icon={each.icon} tone={each.tone} />
            <span class="grow">
              <strong>{each.label}</strong>
              <small>{each.hint}</small>
            </span>
          </label>
        ))}
      </div>
      {kind !== "mcp" && (
        <div class="field-row">
          {example && (
            <TextField
              label="Name"
              hint="Lower-case letters, digits, _ and -."
              placeholder={example}
              required
              autofocus
              value={name}
              onValue={setName}
            />
          )}
          {owned && owners.length > 1 && (
            <SelectField label="Owning agent" value={owner} onValue={setOwner} options={owners} />
          )}
        </div>
      )}
    </Dialog>
  );
}
