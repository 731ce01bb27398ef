import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Dialog } from "../../common/dialog";
import { SelectField, TextField } from "../../common/fields";
import { useAction } from "../../common/hooks";
import { Choices } from "../shell/parts";
import { useProject } from "../state/project";
import { closeDialog } from "../state/workspace";
import type { AgentOutline, DiagramLink, GraphEdit } from "../types";
import { editGraph } from "./edits";

type Edit = Omit<GraphEdit, "path">;

interface EditDialogProps {
  agent: AgentOutline;
  title: string;
  submit: string;
  edit: Edit;
  deletion?: Edit;
  children: ComponentChildren;
}

function EditDialog({ agent, title, submit, edit, deletion, children }: EditDialogProps) {
  const project = useProject();
  const saving = useAction((chosen: Edit) =>
    editGraph(project, { ...chosen, path: agent.path }).then(closeDialog),
  );
  const footer = (
    <>
      {deletion && (
        <Button class="toned" data-tone="red" onClick={() => saving.run(deletion)}>
          Delete
        </Button>
      )}
      <span class="grow" />
      <Choices busy={saving.busy}>{submit}</Choices>
    </>
  );
  return (
    <Dialog
      title={title}
      onClose={closeDialog}
      onSubmit={() => saving.run(edit)}
      error={saving.error}
      footer={footer}
    >
      {children}
    </Dialog>
  );
}

const NEW_NODES = [
  { value: "function", label: "A new function" },
  { value: "branch", label: "A branch on some text" },
  { value: "join", label: "A join" },
];

export function AddNode({ agent }: { agent: AgentOutline }) {
  const [node, setNode] = useState("");
  const [runs, setRuns] = useState("function");
  const [text, setText] = useState("");
  const capabilities = agent.capabilities
    .filter(({ kind, removes }) => removes && ["tool", "subagent"].includes(kind))
    .map(({ kind, name }) => ({ value: `capability ${name}`, label: `The ${kind} ${name}` }));
  const [kind, value = text] = runs.split(" ") as [Edit["kind"], string?];
  return (
    <EditDialog agent={agent} title="Add node" submit="Add" edit={{ action: "add_node", node, kind, value }}>
      <TextField label="Name" placeholder="check_order" required value={node} onValue={setNode} />
      <SelectField label="Runs" value={runs} onValue={setRuns} options={[...NEW_NODES, ...capabilities]} />
      {kind === "branch" && (
        <TextField
          label="Text to look for"
          hint="The route is yes if the input has it, and no otherwise."
          required
          value={text}
          onValue={setText}
        />
      )}
    </EditDialog>
  );
}

export function RenameNode({ agent, node }: { agent: AgentOutline; node: string }) {
  const [value, setValue] = useState(node);
  return (
    <EditDialog
      agent={agent}
      title={`Rename ${node}`}
      submit="Rename"
      edit={{ action: "rename_node", node, value }}
    >
      <TextField label="Name" required value={value} onValue={setValue} />
    </EditDialog>
  );
}

/** Changes `link`, or without one adds an edge that starts at `from`. */
export function EdgeForm({ agent, link, from }: { agent: AgentOutline; link?: DiagramLink; from?: string }) {
  const nodes = agent.flow!.steps.map(({ name }) => ({ value: name, label: name }));
  const [source, setSource] = useState(link?.source ?? from!);
  const [target, setTarget] = useState(link?.target ?? nodes.at(-1)!.value);
  // Null until it is typed in, so that a route that is written as code stays as it is.
  const [route, setRoute] = useState<string | null>(null);
  const ends = link && { source: link.source, target: link.target };
  return (
    <EditDialog
      agent={agent}
      title={link ? "Change edge" : "Add edge"}
      submit={link ? "Save" : "Add"}
      edit={
        ends
          ? { action: "change_edge", ...ends, new_source: source, new_target: target, route }
          : { action: "add_edge", source, target, route }
      }
      deletion={ends && { action: "delete_edge", ...ends }}
    >
      <TextField
        label="Route"
        hint="Separate several with commas. With none, the edge is always taken."
        value={route ?? link?.route ?? ""}
        onValue={setRoute}
      />
      <div class="field-row">
        <SelectField label="From" value={source} onValue={setSource} options={nodes} />
        <SelectField label="To" value={target} onValue={setTarget} options={nodes.slice(1)} />
      </div>
    </EditDialog>
  );
}
