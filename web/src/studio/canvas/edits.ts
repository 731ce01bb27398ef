import { failedWith } from "../api";
import type { Project } from "../state/project";
import type { GraphEdit } from "../types";

/** Saves open files first, so that the edit starts from what the editor shows. */
export async function editGraph(project: Project, edit: GraphEdit) {
  await project.buffers.saveAll();
  const undo = await project.api.post("graph", edit);
  const history = project.graphUndos;
  history.value = [...history.value, undo];
  await project.refresh();
}

export async function undoEdit(project: Project) {
  const history = project.graphUndos;
  const last = history.value.at(-1);
  if (!last) return;
  await project.buffers.saveAll();
  try {
    await project.api.put("file", last);
  } catch (error) {
    if (!failedWith(error, "conflict")) throw error;
    throw new Error(`${last.path} has changed since that edit, so it was not undone.`);
  }
  history.value = history.value.filter((each) => each !== last);
  await project.refresh();
}
