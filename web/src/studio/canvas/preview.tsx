import { MonitorPlay } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Button } from "../../common/button";
import { Callout, EmptyState, Loading } from "../../common/feedback";
import { useLoad } from "../../common/hooks";
import { server } from "../../playground/api";
import { CodeBlock } from "../../playground/parts/value";
import { agent, checkForReload, loadAgent } from "../../playground/state/agent";
import { restoreResults } from "../../playground/state/evals";
import { useRepeated } from "../../playground/state/traces";
import { plainOutput } from "../state/jobs";
import { useProject } from "../state/project";
import "../../playground/parts/parts.css";

const RELOAD_CHECK_MS = 1000;
const LAST_LINES = 12;

/** The preview's job for which the Playground's state was loaded. */
let connectedTo: number | undefined;

/** Shows the Playground's components once they can reach the project's preview, and offers to start it. */
export function WithPreview({ children }: { children: ComponentChildren }) {
  const project = useProject();
  const preview = project.jobs.of("preview");
  const { value: connected, error } = useLoad(async () => {
    if (!preview?.url) return undefined;
    server.fetch = (path, { method, body, signal }) => project.api.preview({ method, path, body }, signal);
    await loadAgent();
    // Studio passes on requests, but not sockets.
    agent.value = { ...agent.value!, endpoints: { ...agent.value!.endpoints, live: "" } };
    if (connectedTo !== preview.id) restoreResults();
    return (connectedTo = preview.id);
  }, [preview?.id, preview?.url]);
  useRepeated(checkForReload, Boolean(preview?.url) && connected === preview?.id, RELOAD_CHECK_MS);

  if (preview?.status !== "running") {
    const start = <Button onClick={() => project.start("preview", { quiet: true })}>Start preview</Button>;
    if (preview?.status === "failed")
      return (
        <div class="preview-failure stack">
          <Callout status="error" actions={start}>
            The preview stopped with an error.
          </Callout>
          <CodeBlock text={plainOutput(preview).trim().split("\n").slice(-LAST_LINES).join("\n")} />
        </div>
      );
    return (
      <EmptyState icon={MonitorPlay} title="The agent is not running" actions={start}>
        This needs a preview of your agent.
      </EmptyState>
    );
  }
  if (error)
    return (
      <EmptyState icon={MonitorPlay} tone="red" title="Cannot reach the agent">
        {error.message}
      </EmptyState>
    );
  if (connected !== preview.id) return <Loading>Starting the preview…</Loading>;
  return (
    <>
      {agent.value!.reloadFault && (
        <div class="banner">
          <Callout status="warning">
            Your latest edit did not load, so this is the last good build. The preview's output says why.
          </Callout>
        </div>
      )}
      {children}
    </>
  );
}
