import { batch, computed, signal } from "@preact/signals";
import type { VNode } from "preact";
import { api } from "../api";
import type { ListedProject, WorkspaceListing } from "../types";
import { Project } from "./project";

export const listing = signal<WorkspaceListing | undefined>(undefined);
export const failure = signal<Error | undefined>(undefined);

const wanted = signal(new URLSearchParams(location.search).get("project"));
const projects = new Map<string, Project>();

export const current = computed(() => {
  const listed = listing.value?.projects ?? [];
  const id = (listed.find((project) => project.id === wanted.value) ?? listed[0])?.id;
  if (id !== undefined && !projects.has(id)) projects.set(id, new Project(id));
  return id === undefined ? undefined : projects.get(id);
});

/** Projects with unsaved edits that are no longer listed, as after a restart or a rename. */
export const stranded = computed(() => {
  const listed = new Set(listing.value?.projects.map(({ id }) => id));
  return [...projects.values()].filter(({ id, buffers }) => !listed.has(id) && buffers.unsaved.value.length);
});

export const projectLabel = ({ id, name }: ListedProject) => (id === "." ? name : id);

export function choose(id: string) {
  wanted.value = id;
  history.replaceState(null, "", `?${new URLSearchParams({ project: id })}`);
}

/** Looks for agents again, and then shows `id`, or stays on the present one. */
export async function refresh(id?: string) {
  try {
    const found = await api.get("workspace");
    const shown = id ?? current.value?.id;
    batch(() => {
      listing.value = found;
      failure.value = undefined;
      if (shown) choose(shown);
    });
  } catch (error) {
    failure.value = error as Error;
  }
}

/** Whether leaving the page would lose an unsaved edit, or the Undo of a proposal or a graph edit. */
export const hasWorkToLose = () =>
  [...projects.values()].some(
    ({ buffers, thread, graphUndos }) =>
      buffers.unsaved.value.length || thread.canUndo.value || graphUndos.value.length,
  );

/** Studio shows one dialog at a time. */
export const dialog = signal<VNode | undefined>(undefined);

export function openDialog(shown: VNode) {
  dialog.value = shown;
}

export function closeDialog() {
  dialog.value = undefined;
}
