import { Graph, layout } from "@dagrejs/dagre";
import { KINDS } from "../kinds";
import { matches } from "../shell/parts";
import { categoryId } from "../state/items";
import type {
  AgentOutline,
  Capability,
  CapabilityKind,
  DiagramLink,
  DiagramStep,
  GraphDiagram,
} from "../types";

// Every size is known beforehand, so nothing is measured. canvas.css follows these.
export const HEADER = 46;
const AGENT = { width: 244, height: 128 };
const CATEGORY_WIDTH = 216;
const ROW = 28;
const VISIBLE_ROWS = 8.5;
const STEP = { width: 132, height: 34 };
const TALLEST_COLUMN = 800;
const GAP = { across: 48, fromRoot: 88, down: 12 };

export interface Point {
  x: number;
  y: number;
}
export interface Box extends Point {
  width: number;
  height: number;
}
export interface Category {
  id: string;
  kind: CapabilityKind;
  owner: AgentOutline;
  all: Capability[];
  rows: Capability[];
  open: boolean;
}

export interface Card extends Box {
  id: string;
  children: Card[];
  content: { agent: AgentOutline; flow?: FlowLayout } | { category: Category };
}

interface Options {
  expanded: Record<string, boolean>;
  query: string;
}

/** To the right of each card is whatever it has. A large agent has some categories to its left as well. */
export function layOut(root: AgentOutline, options: Options) {
  const tree = agentCard(root, options, true);
  // Chosen as the categories are at first, so that opening one does not move it to the other side.
  const moved = movedLeft(agentCard(root, { ...options, expanded: {} }, true).children);
  const left = tree.children.filter(({ id }) => moved.some((card) => card.id === id));
  tree.x = left.length ? CATEGORY_WIDTH + GAP.fromRoot : 0;
  const right = tree.children.filter((card) => !left.includes(card));
  const columns = [
    { cards: left, x: 0 },
    { cards: [{ ...tree, children: [] }], x: tree.x },
    { cards: right, x: tree.x + tree.width + GAP.fromRoot },
  ];
  const height = Math.max(...columns.map(({ cards }) => stack(cards, 0, 0)));
  for (const { cards, x } of columns) stack(cards, x, (height - stack(cards, 0, 0)) / 2);
  tree.y = (height - tree.height) / 2;
  const cards = flatten(tree);
  return { cards, width: Math.max(...cards.map((card) => card.x + card.width)), height };
}

/** The last categories other than subagents, as many as even out a column that is too tall. */
function movedLeft(cards: Card[]) {
  const total = stack(cards, 0, 0);
  const left: Card[] = [];
  for (const card of total > TALLEST_COLUMN ? cards.toReversed() : [])
    if (!card.id.endsWith("#subagent") && stack([card, ...left], 0, 0) <= total / 2) left.unshift(card);
  return left;
}

const flatten = (card: Card): Card[] => [card, ...card.children.flatMap(flatten)];

/** Returns the height taken. A card stays level with its first child, so opening one does not move it. */
function stack(cards: Card[], x: number, y: number): number {
  let taken = 0;
  for (const card of cards) {
    Object.assign(card, { x, y: y + taken });
    taken += Math.max(card.height, stack(card.children, x + card.width + GAP.across, card.y)) + GAP.down;
  }
  return Math.max(0, taken - GAP.down);
}

function agentCard(agent: AgentOutline, options: Options, isRoot: boolean): Card {
  const flow = agent.flow ? layOutFlow(agent.flow) : undefined;
  const size = flow
    ? { width: Math.max(AGENT.width, flow.width + 2), height: AGENT.height + flow.height }
    : AGENT;
  const children = (Object.keys(KINDS) as CapabilityKind[]).flatMap(
    (kind) => categoryCard(agent, kind, options, isRoot) ?? [],
  );
  return { id: agent.path, x: 0, y: 0, ...size, children, content: { agent, flow } };
}

function categoryCard(
  owner: AgentOutline,
  kind: CapabilityKind,
  options: Options,
  ofRoot: boolean,
): Card | undefined {
  const id = categoryId(owner, kind);
  const all = owner.capabilities.filter((capability) => capability.kind === kind);
  const found = all.filter((capability) => matches(capability.name, options.query));
  const agents = kind === "subagent" ? owner.subagents.map((agent) => agentCard(agent, options, false)) : [];
  const cards = agents.filter((card) => card.children.length || found.some((each) => each.id === card.id));
  if (!found.length && !cards.length) return undefined;

  const openAtFirst =
    ofRoot &&
    (kind === "subagent" ? all.length <= 4 : ["tool", "skill", "knowledge", "memory", "mcp"].includes(kind));
  const open = Boolean(options.query.trim()) || (options.expanded[id] ?? openAtFirst);
  const rows = open ? found.filter((each) => !cards.some((card) => card.id === each.id)) : [];
  const height = HEADER + (rows.length ? Math.min(rows.length, VISIBLE_ROWS) * ROW + 10 : 0);
  return {
    id,
    x: 0,
    y: 0,
    width: CATEGORY_WIDTH,
    height,
    children: open ? cards : [],
    content: { category: { id, kind, owner, all, rows, open } },
  };
}

export interface FlowLayout {
  width: number;
  height: number;
  steps: (Box & { step: DiagramStep })[];
  links: (DiagramLink & { points: Point[]; label: Point })[];
}

const flows = new WeakMap<GraphDiagram, FlowLayout>();

function layOutFlow(flow: GraphDiagram): FlowLayout {
  const known = flows.get(flow);
  if (known) return known;
  const graph = new Graph().setGraph({ nodesep: 18, ranksep: 42, marginx: 20, marginy: 20 });
  // By position, so that no name can mean something to the library.
  const keys = new Map(flow.steps.map((step, index) => [step.name, `step${index}`]));
  const ends = (link: GraphDiagram["links"][number]) =>
    [keys.get(link.source)!, keys.get(link.target)!] as const;
  for (const step of flow.steps)
    graph.setNode(keys.get(step.name)!, { ...STEP, width: step.kind === "start" ? 88 : STEP.width });
  for (const link of flow.links) {
    graph.setEdge(
      ...ends(link),
      link.route
        ? { width: Math.min(link.route.length * 7 + 14, STEP.width), height: 18, labelpos: "c" }
        : {},
    );
  }
  layout(graph);

  const placed: FlowLayout = {
    width: graph.graph().width,
    height: graph.graph().height,
    steps: flow.steps.map((step) => {
      const { x, y, width, height } = graph.node(keys.get(step.name)!);
      return { step, width, height, x: x - width / 2, y: y - height / 2 };
    }),
    links: flow.links.map((link) => {
      const edge = graph.edge(...ends(link));
      return { ...link, points: edge.points, label: edge };
    }),
  };
  flows.set(flow, placed);
  return placed;
}
