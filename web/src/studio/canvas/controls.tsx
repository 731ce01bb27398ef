import { Plus, Spline, TextCursorInput, Trash2, Undo2, Workflow } from "lucide-preact";
import { Button } from "../../common/button";
import { useAction } from "../../common/hooks";
import { toastError } from "../../common/toast";
import type { Item } from "../state/items";
import { useProject, useView } from "../state/project";
import { openDialog } from "../state/workspace";
import type { GraphEdit } from "../types";
import { editGraph, undoEdit } from "./edits";
import { AddNode, EdgeForm, RenameNode } from "./forms";

export function UndoButton() {
  const project = useProject();
  const undoing = useAction(() => undoEdit(project).catch(toastError));
  return project.graphUndos.value.length ? (
    <Button small variant="ghost" icon={Undo2} busy={undoing.busy} onClick={undoing.run}>
      Undo graph edit
    </Button>
  ) : null;
}

/** The inspector's buttons for a graph, for one of its nodes, or for an agent that could become a graph. */
export function GraphControls({ item: { agent, graph = agent, name } }: { item: Item }) {
  const project = useProject();
  const { root } = useView();
  const editing = useAction((edit: Omit<GraphEdit, "path">) =>
    editGraph(project, { ...edit, path: graph!.path }).catch(toastError),
  );
  if (agent === root && agent.kind === "agent")
    return (
      <Button small icon={Workflow} busy={editing.busy} onClick={() => editing.run({ action: "wrap_agent" })}>
        Turn into a graph
      </Button>
    );
  if (!graph?.flow) return null;
  if (graph.flow.read_only) return <p class="small muted">Read-only. {graph.flow.read_only}</p>;
  if (agent)
    return (
      <Button small icon={Plus} onClick={() => openDialog(<AddNode agent={graph} />)}>
        Add node
      </Button>
    );
  return (
    <>
      <Button small icon={Spline} onClick={() => openDialog(<EdgeForm agent={graph} from={name} />)}>
        Add edge
      </Button>
      {name !== "START" && (
        <>
          <Button
            small
            icon={TextCursorInput}
            onClick={() => openDialog(<RenameNode agent={graph} node={name} />)}
          >
            Rename node
          </Button>
          <Button small icon={Trash2} onClick={() => editing.run({ action: "delete_node", node: name })}>
            Delete node
          </Button>
        </>
      )}
    </>
  );
}
