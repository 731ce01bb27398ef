import {
  BookOpen,
  Bot,
  Box,
  Braces,
  Brain,
  CalendarClock,
  CircleHelp,
  ClipboardCheck,
  FileSearch,
  FlaskConical,
  Library,
  ListChecks,
  Merge,
  Package,
  Play,
  Plug,
  Puzzle,
  SquareFunction,
  Webhook,
  Workflow,
  Wrench,
} from "lucide-preact";
import type { Icon, Tone } from "../common/icons";
import type { AgentOutline, CapabilityKind, DiagramStep } from "./types";

export interface Look {
  icon: Icon;
  tone: Tone;
  label: string;
}

/** In the order of the canvas. */
export const KINDS: Record<CapabilityKind, Look & { category: string }> = {
  tool: { icon: Wrench, tone: "blue", label: "Tool", category: "Tools" },
  skill: { icon: BookOpen, tone: "amber", label: "Skill", category: "Skills" },
  knowledge: { icon: FileSearch, tone: "amber", label: "Knowledge base", category: "Knowledge" },
  memory: { icon: Brain, tone: "amber", label: "Memory", category: "Memory" },
  mcp: { icon: Plug, tone: "violet", label: "MCP client", category: "MCP clients" },
  subagent: { icon: Bot, tone: "teal", label: "Subagent", category: "Subagents" },
  sandbox: { icon: Box, tone: "orange", label: "Sandbox", category: "Sandboxes" },
  lifecycle: { icon: Webhook, tone: "pink", label: "Lifecycle hooks", category: "Lifecycle" },
  extension: { icon: Puzzle, tone: "violet", label: "Extension", category: "Extensions" },
  plugin: { icon: Package, tone: "violet", label: "Agent Plugin", category: "Plugins" },
  task: { icon: ListChecks, tone: "orange", label: "Task", category: "Tasks" },
  cron: { icon: CalendarClock, tone: "orange", label: "Schedule", category: "Schedules" },
  lib: { icon: Library, tone: "neutral", label: "Library module", category: "Library" },
  model: { icon: Braces, tone: "neutral", label: "Data model", category: "Data models" },
  eval: { icon: ClipboardCheck, tone: "green", label: "Eval set", category: "Evals" },
  test: { icon: FlaskConical, tone: "green", label: "Test", category: "Tests" },
};

export const STEPS: Record<DiagramStep["kind"], Look> = {
  start: { icon: Play, tone: "green", label: "Start of the graph" },
  function: { icon: SquareFunction, tone: "pink", label: "Function node" },
  agent: { icon: Bot, tone: "teal", label: "Agent node" },
  tool: { icon: Wrench, tone: "blue", label: "Tool node" },
  join: { icon: Merge, tone: "amber", label: "Join" },
  graph: { icon: Workflow, tone: "accent", label: "Nested graph" },
  unknown: { icon: CircleHelp, tone: "neutral", label: "Node" },
};

export function agentLook(agent: AgentOutline, isRoot: boolean): Look {
  const label = { agent: isRoot ? "Root agent" : "Subagent", graph: "Graph", advanced: "Advanced agent" }[
    agent.kind
  ];
  return { icon: agent.flow ? Workflow : Bot, tone: isRoot ? "accent" : "teal", label };
}

export const allAgents = (agent: AgentOutline): AgentOutline[] => [
  agent,
  ...agent.subagents.flatMap(allAgents),
];

/** The agents that have a folder for capabilities, for a select. */
export const ownerOptions = (root: AgentOutline) =>
  allAgents(root)
    .filter((agent) => agent.folder !== null)
    .map((agent) => ({ value: agent.path, label: agent.name }));
