import { Play, Square, Wrench } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Dialog } from "../../common/dialog";
import { Callout, EmptyState, ErrorCallout, Loading } from "../../common/feedback";
import { SelectField } from "../../common/fields";
import { useLoad } from "../../common/hooks";
import { toastError } from "../../common/toast";
import { get } from "../../playground/api";
import { TurnView } from "../../playground/chat/turn";
import { agent } from "../../playground/state/agent";
import { Conversation } from "../../playground/state/conversation";
import { traceOf, tracedSession } from "../../playground/state/traces";
import { LoadedTrace } from "../../playground/traces/timeline";
import type { AgentTool, ToolList } from "../../playground/types";
import { Arguments, argumentsOf, type Typed } from "../canvas/arguments";
import { WithPreview } from "../canvas/preview";
import type { Item } from "../state/items";
import { useProject } from "../state/project";
import { closeDialog } from "../state/workspace";

const idOf = ({ agent, name }: AgentTool) => `${agent}/${name}`;

/** Runs one tool in the project's preview, with no model. `item` is the tool or the client to start at. */
export function RunTool({ item }: { item?: Item }) {
  const { buffers } = useProject();
  const submit = useRef<() => void>(undefined);
  useEffect(() => void buffers.saveAll().catch(toastError), []);
  return (
    <Dialog
      size="medium"
      title="Run a tool"
      description="It really runs, with its validation, hooks and approval. No model is called."
      onClose={closeDialog}
      onSubmit={() => submit.current?.()}
    >
      <WithPreview>
        <Tools item={item} submit={submit} />
      </WithPreview>
    </Dialog>
  );
}

type Submit = { current?: () => void };

function Tools({ item, submit }: { item?: Item; submit: Submit }) {
  const { items } = useProject();
  const { value: list, error } = useLoad(() => get<ToolList>("/_harnest/tools"), [agent.value!.build]);
  const [chosen, choose] = useState<string | undefined>(undefined);
  if (!list) return error ? <ErrorCallout error={error} /> : <Loading>Listing the tools…</Loading>;

  const { tools, problems } = list;
  const owner = items.value.get(item?.category?.split("#")[0] ?? "")?.name;
  const named = tools.filter(
    ({ name, client }) => (item?.capability?.kind === "mcp" ? client : name) === item?.name,
  );
  const wanted = named.find((each) => each.agent === owner) ?? named[0];
  const tool = tools.find((each) => idOf(each) === chosen) ?? (item ? wanted : tools[0]);
  const hasOwners = tools.some((each) => each.agent !== tools[0]!.agent);
  const options = tools.map((each) => ({
    value: idOf(each),
    label: hasOwners ? `${each.name} (${each.agent})` : each.name,
  }));
  return (
    <>
      {problems.map((problem) => (
        <Callout status="warning">{problem}</Callout>
      ))}
      {tool ? (
        <>
          <SelectField
            label="Tool"
            hint={tool.description}
            value={idOf(tool)}
            onValue={choose}
            options={options}
          />
          <Trial key={idOf(tool)} tool={tool} submit={submit} />
        </>
      ) : (
        <EmptyState
          icon={Wrench}
          title={item ? `The preview has no tool from ${item.name}` : "There is no tool to run"}
        >
          A tool can be run here once a managed agent has it, or a graph has it as a node.
        </EmptyState>
      )}
    </>
  );
}

function Trial({ tool, submit }: { tool: AgentTool; submit: Submit }) {
  const [chat] = useState(() => new Conversation(undefined, { agent: tool.agent, tool: tool.name }));
  const [typed, setTyped] = useState<Typed>({});
  useLayoutEffect(() => {
    const chats = tracedSession.peek();
    return () => {
      void chat.stop();
      chat.close();
      tracedSession.value = chats;
    };
  }, []);
  useEffect(() => void (chat.id.value && (tracedSession.value = chat.id.value)), [chat.id.value]);
  submit.current = () => void (chat.running.value || chat.send(argumentsOf(tool.parameters, typed)));

  const [turn, index] = [chat.turns.value.at(-1), chat.turns.value.length - 1];
  const trace = turn && chat.inspected.value === index ? traceOf(turn, chat.id.value, true) : undefined;
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => turn && outcome.current?.scrollIntoView({ block: "nearest" }), [turn?.status]);
  return (
    <>
      <Arguments schema={tool.parameters} typed={typed} onTyped={setTyped} />
      <div class="row">
        <Button type="submit" variant="primary" icon={Play} busy={chat.running.value}>
          Run
        </Button>
        {chat.running.value && (
          <Button icon={Square} onClick={() => chat.stop()}>
            Stop
          </Button>
        )}
      </div>
      <ErrorCallout error={chat.refusal.value} />
      <div
        ref={outcome}
        class="tool-trial stack"
        role="log"
        aria-label="Outcome"
        aria-busy={chat.running.value}
      >
        {turn && <h3 class="eyebrow">Call</h3>}
        {turn && <TurnView key={index} chat={chat} turn={turn} index={index} isLast />}
        {trace && <LoadedTrace summary={trace} />}
      </div>
    </>
  );
}
