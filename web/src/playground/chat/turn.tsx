import {
  Activity,
  Brain,
  CornerDownRight,
  FileCode,
  RotateCcw,
  ShieldCheck,
  ShieldX,
  Wrench,
} from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Button } from "../../common/button";
import { CopyButton } from "../../common/copy";
import { Callout, Spinner } from "../../common/feedback";
import { plural } from "../../common/format";
import { inline, isObject, structure } from "../json";
import { Disclosure } from "../parts/disclosure";
import { Markdown } from "../parts/markdown";
import { elapsed, facts, StatusBadge, StatusMark } from "../parts/status";
import { Value } from "../parts/value";
import { agent } from "../state/agent";
import type { Conversation } from "../state/conversation";
import { traceOf } from "../state/traces";
import type { Block, ToolBlock, Turn } from "../state/turns";
import { spendFacts } from "../traces/spend";
import type { Decision, RunSummary, Status } from "../types";
import { UiEvent } from "./event";
import { Attachment, ReturnedFiles } from "./files";
import { inspectTrace } from "./inspector";
import { Sources } from "./sources";
import { Rate } from "./rate";
import { WaitCard } from "./wait";

interface TurnProps {
  chat: Conversation;
  turn: Turn;
  index: number;
  isLast: boolean;
}

const UNFINISHED: Status[] = ["failed", "cancelled", "denied", "incomplete"];

export function TurnView({ chat, turn, index, isLast }: TurnProps) {
  const trace = traceOf(turn, chat.id.value, isLast);
  const running = turn.status === "in_progress";
  const speakers = new Set(turn.blocks.map((block) => block.agent).filter(Boolean));
  const said = turn.blocks.flatMap((block) => (block.type === "message" ? block.text : []));
  const result = useMemo(() => unsaidResult(turn.result, said), [turn]);
  const expired = turn.decisions.at(-1)?.outcome === "expired" || trace?.reason === "expired";
  const showTrace = () => inspectTrace(chat, index);
  return (
    <article class="turn stack">
      <Sent turn={turn} />
      {turn.decisions.map((decision) => (
        <Decided {...decision} />
      ))}
      {turn.blocks.map((block, at) => (
        <>
          {speakers.size > 1 && block.agent && block.agent !== turn.blocks[at - 1]?.agent && (
            <h3 class="eyebrow">{block.agent}</h3>
          )}
          <BlockView block={block} status={turn.status} />
          {block.type === "tool" && <RaisedAt tool={block} trace={trace} onTrace={showTrace} />}
        </>
      ))}
      {result !== undefined && <Value title="Result" value={result} />}
      <ReturnedFiles value={result} />
      {!running && <Sources turn={turn} />}
      {turn.wait && <WaitCard key={turn.wait.id} chat={chat} wait={turn.wait} />}
      {turn.error && (
        <Callout status="error" title={turn.error}>
          {trace?.error && <code>{trace.error}</code>}
        </Callout>
      )}
      {running ? (
        <p class="aside row working">
          <Spinner />{" "}
          {chat.reconnecting.value ? "Reconnecting" : chat.stopping.value ? "Stopping" : "Working"}
        </p>
      ) : (
        <footer class="row">
          {["cancelled", "denied", "incomplete"].includes(turn.status) && (
            <StatusBadge status={turn.status === "denied" && expired ? "expired" : turn.status} />
          )}
          {isLast && UNFINISHED.includes(turn.status) && (
            <Button variant="ghost" small icon={RotateCcw} onClick={() => chat.retry(turn)}>
              Retry
            </Button>
          )}
          <Cost turn={turn} trace={trace} onTrace={showTrace} />
          {said.length > 0 && <CopyButton text={said.join("\n\n")} label="Copy the answer" />}
          {trace && turn.status !== "requires_action" && <Rate run={trace} />}
        </footer>
      )}
    </article>
  );
}

function Decided({ question, outcome, byApprover }: Decision) {
  if (outcome === "cancelled") return null;
  const what =
    outcome === "expired" ? "Nobody answered in time" : `${byApprover ? "An approver" : "You"} ${outcome}`;
  return (
    <p class="aside row">
      {outcome === "approved" ? <ShieldCheck class="toned" data-tone="green" /> : <ShieldX />}
      <span class="truncate">
        {what}: {question}
      </span>
    </p>
  );
}

/** The line at which a tool raised an exception. It leads to the trace, which quotes the code. */
function RaisedAt({ tool, trace, onTrace }: { tool: ToolBlock; trace?: RunSummary; onTrace: () => void }) {
  const place = trace?.failedCalls.find(({ callId }) => callId === tool.id)?.place;
  if (!place) return null;
  return (
    <div class="row">
      <Button variant="ghost" small icon={FileCode} onClick={onTrace}>
        Raised at {place}
      </Button>
    </div>
  );
}

/** An agent with an output schema says its result as text too. */
function unsaidResult(result: unknown, said: string[]) {
  const repeated = structure(result) ? said.some(structure) : said.includes(String(result));
  return repeated ? undefined : result;
}

function Sent({ turn: { input, files } }: { turn: Turn }) {
  return (
    <>
      {files.length > 0 && (
        <div class="sent-files row wrap">
          {files.map((file) => (
            <Attachment file={file} />
          ))}
        </div>
      )}
      {typeof input !== "string" ? (
        <div class="sent-data">
          <Value value={input} />
        </div>
      ) : (
        input && <p class="request verbatim">{input}</p>
      )}
    </>
  );
}

function Cost({ turn, trace, onTrace }: { turn: Turn; trace?: RunSummary; onTrace: () => void }) {
  const text = trace
    ? facts(trace.seconds && elapsed(trace.seconds), ...spendFacts(trace.usage))
    : turn.usage && plural(turn.usage.totalTokens, "token");
  if (!trace) return text ? <span class="numeric">{text}</span> : null;
  return (
    <Button class="trace-link" variant="ghost" small icon={Activity} onClick={onTrace}>
      {facts("Trace", text)}
    </Button>
  );
}

function BlockView({ block, status }: { block: Block; status: Status }) {
  switch (block.type) {
    case "message":
      return structure(block.text) ? (
        <Value title="Result" value={block.text} />
      ) : (
        <Markdown text={block.text} />
      );
    case "thinking": {
      const summary = (
        <>
          <Brain class="faint" />
          <span class="muted grow truncate">{block.text.slice(0, 200)}</span>
        </>
      );
      return (
        <Disclosure class="activity" summary={summary}>
          <p class="muted verbatim">{block.text}</p>
        </Disclosure>
      );
    }
    case "ui_event":
      return <UiEvent {...block} />;
    case "handoff":
      return (
        <p class="aside row">
          <CornerDownRight /> Handed to {block.target}
        </p>
      );
    case "tool":
      return (
        <>
          <ToolCall tool={block} status={status} />
          <ReturnedFiles value={block.output} />
        </>
      );
  }
}

function ToolCall({ tool, status }: { tool: ToolBlock; status: Status }) {
  const answered = tool.output !== undefined;
  const output = structure(tool.output);
  const unfinished = Object.entries(agent.value!.unfinishedCalls).find(([text]) => text === tool.output);
  const outcome = unfinished?.[1] ?? (isObject(output) && output.error ? "failed" : "completed");
  const summary = (
    <>
      <Wrench class="toned" data-tone="teal" />
      <code class="tool-name truncate">{tool.name}</code>
      <code class="faint grow truncate">{inline(tool.arguments).slice(0, 200)}</code>
      <StatusMark status={answered ? outcome : status} />
    </>
  );
  return (
    <Disclosure class="activity" summary={summary}>
      <Value title="Arguments" value={tool.arguments} />
      {answered && <Value title="Result" value={tool.output} />}
    </Disclosure>
  );
}
