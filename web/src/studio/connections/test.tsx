import { Activity } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Callout, ErrorCallout } from "../../common/feedback";
import { plural } from "../../common/format";
import { useAction } from "../../common/hooks";
import type { RemoteTool } from "../types";

/** A Test connection button and what it found. The result holds only while `subject` stays the same. */
export function useConnectionTest(list: () => Promise<RemoteTool[]>, subject: unknown) {
  const [tested, setTested] = useState<{ subject: unknown; tools?: RemoteTool[] } | undefined>(undefined);
  const testing = useAction(async () => {
    setTested({ subject });
    setTested({ subject, tools: await list() });
  });
  const button = (
    <Button small icon={Activity} busy={testing.busy} onClick={testing.run}>
      Test connection
    </Button>
  );
  const result =
    tested &&
    tested.subject === subject &&
    (tested.tools ? <Tools tools={tested.tools} /> : <ErrorCallout error={testing.error} />);
  return { button, result };
}

function Tools({ tools }: { tools: RemoteTool[] }) {
  return (
    <Callout status="success" title={`The server lists ${plural(tools.length, "tool")}`}>
      <dl class="facts remote-tools">
        {tools.map(({ name, description }) => (
          <>
            <dt class="mono">{name}</dt>
            <dd class="small muted truncate" title={description}>
              {description}
            </dd>
          </>
        ))}
      </dl>
    </Callout>
  );
}
