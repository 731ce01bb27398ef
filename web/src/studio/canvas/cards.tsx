import { useComputed } from "@preact/signals";
import { ChevronRight, Cpu } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Badge, IconTile, StatusIcon } from "../../common/feedback";
import { plural } from "../../common/format";
import { moveFocus } from "../../common/keyboard";
import { StatusMark, toneOf } from "../../playground/parts/status";
import { KINDS, STEPS } from "../kinds";
import { faultsOf, stepId } from "../state/items";
import { useProject } from "../state/project";
import type { AgentOutline } from "../types";
import { AddNodeButton, Handles } from "./handles";
import { type Box, type Card, type Category, type FlowLayout, HEADER, type Point } from "./layout";
import { runsOf, wasTaken } from "./run";

const placed = ({ x, y, width, height }: Box) => ({
  left: `${x}px`,
  top: `${y}px`,
  width: `${width}px`,
  height: `${height}px`,
});

export function Cards({ cards }: { cards: Card[] }) {
  const [root] = cards;
  const wire = (from: Card, to: Card) => {
    const [x, endX] = to.x < from.x ? [from.x, to.x + to.width] : [from.x + from.width, to.x];
    const y = from.y + (from === root ? from.height : HEADER) / 2;
    const [middle, end] = [(x + endX) / 2, to.y + HEADER / 2];
    const { tone } = KINDS["category" in to.content ? to.content.category.kind : "subagent"];
    return (
      <g key={to.id} data-tone={tone}>
        <path d={`M${x},${y} C${middle},${y} ${middle},${end} ${endX},${end}`} />
        <circle cx={endX} cy={end} r={3.5} />
      </g>
    );
  };
  return (
    <>
      <svg class="wires" aria-hidden="true">
        {cards.flatMap((card) => card.children.map((child) => wire(card, child)))}
      </svg>
      {cards.map(({ content, ...card }) => (
        <div key={card.id} class="canvas-card" style={placed(card)}>
          {"agent" in content ? <AgentCard {...content} /> : <CategoryCard {...content.category} />}
        </div>
      ))}
    </>
  );
}

/** A click inspects the item and a double click opens its source. */
function Selectable({
  id,
  badge,
  children,
  ...rest
}: {
  id: string;
  class: string;
  /** The text that follows its name. */
  badge?: string;
  style?: Record<string, string>;
  children: ComponentChildren;
}) {
  const project = useProject();
  const item = project.items.value.get(id)!;
  const selected = useComputed(() => project.selected.value === id);
  const status = runsOf(item).at(-1)?.status;
  return (
    <button
      {...rest}
      // An agent's card is named by its own text, which says more.
      aria-label={
        rest.class === "agent-card" ? undefined : [item.look.label, item.name, badge ?? []].flat().join(" ")
      }
      data-run={status}
      data-tone={status && toneOf(status)}
      aria-current={selected}
      onClick={() => project.select(id)}
      onDblClick={() => project.edit(item.path, item.details.line)}
    >
      {children}
      {status && <StatusMark status={status} />}
    </button>
  );
}

function FaultMark({ ids }: { ids: string[] }) {
  const { items, diagnostics } = useProject();
  const faults = diagnostics.value.length
    ? ids.flatMap((id) => faultsOf(items.value.get(id)!, diagnostics.value))
    : [];
  if (!faults.length) return null;
  return (
    <span class="row" title={plural(faults.length, "problem")}>
      <StatusIcon status={faults.some((fault) => fault.severity === "error") ? "error" : "warning"} />
    </span>
  );
}

function AgentCard({ agent, flow }: { agent: AgentOutline; flow?: FlowLayout }) {
  const { look } = useProject().items.value.get(agent.path)!;
  const { description, facts } = agent.details;
  return (
    <>
      <Selectable id={agent.path} class="agent-card">
        <span class="card-heading row">
          <IconTile icon={look.icon} tone={look.tone} />
          <strong class="grow truncate">{agent.name}</strong>
          <FaultMark ids={[agent.path]} />
          <Badge tone={look.tone}>{look.label}</Badge>
        </span>
        <span class={`agent-description ${description ? "muted" : "faint"}`}>
          {description || "No description"}
        </span>
        <span class="agent-model row faint">
          {agent.flow ? (
            `${plural(agent.flow.steps.length - 1, "node")} · ${plural(agent.flow.links.length, "edge")}${agent.flow.partial ? " · more are computed" : agent.flow.read_only ? " · read-only" : ""}`
          ) : (
            <>
              <Cpu />
              <code class="truncate">{facts.Model ?? "set in code"}</code>
            </>
          )}
        </span>
      </Selectable>
      {flow && <FlowChart agent={agent} flow={flow} />}
    </>
  );
}

function CategoryCard({ id, kind, owner, all, rows, open }: Category) {
  const project = useProject();
  const { icon, tone, category } = KINDS[kind];
  return (
    <>
      <button
        class="card-heading row"
        aria-label={`${category}: ${all.length} in ${owner.name}`}
        aria-expanded={open}
        onClick={() => project.expand(id, !open)}
      >
        <IconTile icon={icon} tone={tone} />
        <strong class="grow truncate">{category}</strong>{" "}
        <FaultMark ids={all.map((capability) => capability.id)} />
        <Badge>{all.length}</Badge>
        <ChevronRight class="chevron" />
      </button>
      {rows.length > 0 && (
        <ul class="capabilities plain-list" onKeyDown={(event) => moveFocus(event, "button")}>
          {rows.map((capability) => (
            <li key={capability.id}>
              <Selectable id={capability.id} class="capability row" badge={capability.details.badges[0]}>
                <code class="grow truncate">{capability.name}</code>{" "}
                {capability.details.badges.slice(0, 1).map((badge) => (
                  <Badge tone={badge === "approval" ? "amber" : "neutral"}>{badge}</Badge>
                ))}
                <FaultMark ids={[capability.id]} />
              </Selectable>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

function FlowChart({ agent, flow }: { agent: AgentOutline; flow: FlowLayout }) {
  const readOnly = agent.flow!.read_only;
  return (
    <div class="flow" title={readOnly ? `Read-only. ${readOnly}` : undefined}>
      <div style={{ width: `${flow.width}px`, height: `${flow.height}px` }}>
        <svg class="wires" aria-hidden="true">
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="5"
            markerHeight="5"
            orient="auto"
          >
            <polygon points="0,0 8,4 0,8" />
          </marker>
          {flow.links.map((link) => (
            <path
              data-taken={wasTaken(agent.name, link.source, link.target) || undefined}
              d={curve(link.points)}
              marker-end="url(#arrow)"
              data-routed={link.route ? "" : undefined}
            />
          ))}
        </svg>
        {flow.links.map(
          ({ route, label }) =>
            readOnly &&
            route && (
              <code
                class="flow-route truncate"
                title={route}
                style={{ left: `${label.x}px`, top: `${label.y}px` }}
              >
                {route}
              </code>
            ),
        )}
        {flow.steps.map(({ step, ...box }) => {
          const { icon: Icon, tone } = STEPS[step.kind];
          return (
            <Selectable
              key={step.name}
              id={stepId(agent, step.name)}
              class="flow-step row"
              style={placed(box)}
            >
              <Icon class="toned" data-tone={tone} />
              <code class="truncate">{step.name}</code>
            </Selectable>
          );
        })}
        {!readOnly && <Handles agent={agent} flow={flow} />}
      </div>
      {!readOnly && <AddNodeButton agent={agent} />}
    </div>
  );
}

/** A smooth line that starts and ends on the outer points, and bends towards the others. */
function curve([first, ...rest]: Point[]) {
  const bends = rest.slice(0, -1).map((point, index) => {
    const next = rest[index + 1]!;
    const to = index === rest.length - 2 ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x},${point.y} ${to.x},${to.y}`;
  });
  return `M${first?.x},${first?.y} ${bends.join(" ")}`;
}
