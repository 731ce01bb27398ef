import { Activity, ArrowLeft, MessageSquare } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { EmptyState } from "../../common/feedback";
import { Checkbox } from "../../common/fields";
import { plural, relativeTime } from "../../common/format";
import { moveFocus } from "../../common/keyboard";
import { elapsed, facts, StatusMark } from "../parts/status";
import { Toolbar } from "../shell/toolbar";
import { conversation, openSession } from "../state/navigation";
import { traces, useLiveTraces } from "../state/traces";
import type { TraceSummary } from "../types";
import { LoadedTrace } from "./timeline";

export function Traces() {
  const [chosenId, choose] = useState<string | undefined>(undefined);
  const [onlyOpen, setOnlyOpen] = useState(false);
  const sessionId = conversation.value.id.value;
  const listed = traces.value.filter((trace) => !onlyOpen || trace.sessionId === sessionId);
  const chosen = listed.find((trace) => trace.id === chosenId);
  const shown = chosen ?? listed[0];
  useLiveTraces(true, 2000);
  return (
    <main class="view">
      <Toolbar title="Traces">
        {sessionId && <Checkbox label="Only the open session" value={onlyOpen} onValue={setOnlyOpen} />}
      </Toolbar>
      {shown ? (
        <div class="split traces" data-chosen={chosen && true}>
          <ul
            class="trace-list plain-list"
            aria-label="Turns"
            onKeyDown={(event) => moveFocus(event, "button")?.click()}
          >
            {listed.map((trace) => (
              <li key={trace.id}>
                <button aria-current={trace === shown || undefined} onClick={() => choose(trace.id)}>
                  <Row trace={trace} />
                </button>
              </li>
            ))}
          </ul>
          <div class="scrolling">
            <div class="sheet stack">
              <Button class="back" small icon={ArrowLeft} onClick={() => choose(undefined)}>
                All traces
              </Button>
              <LoadedTrace key={shown.id} summary={shown} />
              <div>
                <Button small icon={MessageSquare} onClick={() => openSession(shown.sessionId)}>
                  Open its session
                </Button>
              </div>
            </div>
          </div>
        </div>
      ) : (
        <EmptyState icon={Activity} tone="accent" title="No traces yet">
          Your latest turns appear here, whether they came from this page, from curl or from any other client.
        </EmptyState>
      )}
    </main>
  );
}

function Row({ trace: { status, input, startedAt, seconds, usage } }: { trace: TraceSummary }) {
  return (
    <>
      <StatusMark status={status} />
      <span class="truncate">{input || "A message with no text"}</span>
      <span class="numeric">
        {facts(
          relativeTime(startedAt),
          seconds && elapsed(seconds),
          usage && plural(usage.totalTokens, "token"),
        )}
      </span>
    </>
  );
}
