// What Studio's server sends, named as in harnest.domain.studio.

export interface Listed {
  id: string;
  name: string;
}
export interface Listing {
  name: string;
  projects: Listed[];
  problem: string | null;
}

export interface Diagnostic {
  path: string;
  cause: string;
  line: number | null;
  key: string | null;
  repair: string | null;
  severity: "error" | "warning";
}

export type Kind =
  | "subagent"
  | "tool"
  | "skill"
  | "mcp"
  | "sandbox"
  | "lifecycle"
  | "extension"
  | "plugin"
  | "task"
  | "cron"
  | "lib"
  | "model"
  | "eval"
  | "test";

export interface Details {
  description: string;
  line: number | null;
  facts: Record<string, string>;
  parameters: { name: string; type: string | null; default: string | null }[];
  badges: string[];
}

export interface Capability {
  id: string;
  kind: Kind;
  name: string;
  path: string;
  removes: string | null;
  details: Details;
}
export interface Step {
  name: string;
  kind: "start" | "function" | "agent" | "tool" | "join" | "graph" | "unknown";
  path: string;
  details: Details;
}
export interface Flow {
  steps: Step[];
  links: { source: string; target: string; route: string | null }[];
  partial: boolean;
}

export interface Agent {
  name: string;
  kind: "agent" | "graph" | "advanced";
  path: string;
  folder: string | null;
  instructions: string | null;
  details: Details;
  capabilities: Capability[];
  subagents: Agent[];
  flow: Flow | null;
}

export interface ProjectView {
  name: string;
  framework: "adk" | "langgraph";
  mode: "managed" | "advanced";
  root: Agent;
  files: Record<string, number>;
  diagnostics: Diagnostic[];
}

export interface SourceFile {
  path: string;
  text: string;
  revision: string | null;
}
export interface FileChange {
  path: string;
  before: string | null;
  after: string | null;
}
export interface Deleted {
  id: string;
  kind: Kind;
  name: string;
  path: string;
  deleted: string;
}
export interface DeletionPreview {
  files: string[];
  references: { path: string; line: number; text: string }[];
  revision: string;
}

export type Action = "build" | "sync" | "test" | "smoke" | "evals" | "run" | "preview";
export interface Job {
  id: number;
  action: Action;
  command: string[];
  status: "running" | "succeeded" | "failed" | "stopped";
  started: number;
  ended: number | null;
  url: string | null;
  output: string;
}

export interface Selection {
  slug: string;
  version: string;
  operations: string[];
  select_all: boolean;
}
export interface Plan {
  kind: "http" | "existing" | "create";
  resource: string;
  owner: string;
  deployment_agent: string | null;
  name: string;
  version: string;
  description: string;
  bucket: string;
  owner_team: string | null;
  services: Selection[];
  url: string;
  bearer: string | null;
}
export interface Review {
  id: string;
  steps: string[];
  notes: string[];
  provisioning: object | null;
  variables: string[];
  changes: FileChange[];
}
export interface Connected {
  path: string;
  url: string;
  server: string | null;
  expires: string | null;
  variables: string[];
}
export interface RemoteTool {
  name: string;
  description: string;
}
export interface AccountStatus {
  engine: string;
  connected: boolean;
  expires_at: number | null;
  problem: string | null;
}
export interface Server {
  name: string;
  version: string;
}
export interface Service {
  slug: string;
  name: string;
  versions: string[];
}
export interface Operation {
  name: string;
  method: string | null;
  path: string | null;
}
export interface Owners {
  teams: { name: string; slug: string }[] | null;
  buckets: string[] | null;
}

export interface Proposal {
  id: string;
  summary: string;
  changes: FileChange[];
  files_read: string[];
  faults: Diagnostic[];
  repaired: boolean;
  connection: Plan | null;
}
