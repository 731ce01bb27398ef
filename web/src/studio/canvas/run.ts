import { signal } from "@preact/signals";
import type { Run, RunStep, RunVisit } from "../../playground/types";
import type { Item } from "../state/items";

/** The chat's turn that the canvas shows. */
export const shownRun = signal<Run | undefined>(undefined);

/** Each time that the turn ran a node or called a tool. */
export function runsOf({ name, graph, capability }: Item): (RunVisit | RunStep)[] {
  const { visits = [], steps = [] } = shownRun.value ?? {};
  if (graph) return visits.filter((visit) => visit.graph === graph.name && visit.node === name);
  if (capability?.kind !== "tool") return [];
  // Until it is approved, a call is only a wait.
  const isHeld = (step: RunStep) =>
    step.kind === "wait" && step.status !== "completed" && [name, `tool:${name}`].includes(step.name);
  return steps.filter((step) => (step.kind === "tool" && step.name === name) || isHeld(step));
}

export const wasTaken = (graph: string, source: string, target: string) =>
  shownRun.value?.visits.some(
    (visit) => visit.graph === graph && visit.node === target && visit.sources.includes(source),
  );
