import { useRef } from "preact/hooks";
import { Button } from "../../common/button";
import { CodeView } from "../../common/code/views";
import { CopyButton } from "../../common/copy";
import { Dialog } from "../../common/dialog";
import { Callout } from "../../common/feedback";
import { useAction } from "../../common/hooks";
import { toast, toastError } from "../../common/toast";
import { failedWith } from "../api";
import { Changes } from "../dialogs/changes";
import { Section } from "../shell/parts";
import { useProject } from "../state/project";
import { closeDialog } from "../state/workspace";
import type { ConnectedClient, ConnectionReview } from "../types";

interface Props {
  review: ConnectionReview;
  onBack: () => void;
  onApplied: (connected: ConnectedClient) => void;
}

export function ReviewConnection({ review, onBack, onApplied }: Props) {
  const project = useProject();
  const left = useRef(false);
  const applying = useAction(async () => {
    try {
      const connected = await project.api.post("connections/apply", { id: review.id });
      await project.refresh();
      if (left.current) toast(`The connection was applied: ${connected.path} is written.`);
      else onApplied(connected);
    } catch (error) {
      if (left.current) toastError(error);
      throw error;
    }
  });
  const close = () => {
    left.current = true;
    closeDialog();
    if (applying.busy) toast("Applying cannot be stopped, and goes on in the background.", "info");
  };
  const footer = (
    <>
      <Button variant="ghost" disabled={applying.busy} onClick={onBack}>
        Back
      </Button>
      <span class="grow" />
      <Button disabled={applying.busy} onClick={close}>
        Cancel
      </Button>
      <Button
        type="submit"
        variant="primary"
        busy={applying.busy}
        disabled={failedWith(applying.error, "ended")}
      >
        Apply connection
      </Button>
    </>
  );
  return (
    <Dialog
      size="large"
      title="Review connection"
      description="Check what will happen before you apply it. A review lasts 30 minutes."
      onClose={close}
      onSubmit={applying.run}
      footer={footer}
      error={applying.error}
    >
      {review.notes.map((note) => (
        <Callout key={note} status="warning">
          {note}
        </Callout>
      ))}
      <div class="review-summary">
        <div class="stack">
          <Section title="Applying will">
            <ol class="review-steps stack tight">
              {review.steps.map((step) => (
                <li key={step}>{step}</li>
              ))}
            </ol>
          </Section>
          <Variables names={review.variables} />
        </div>
        {review.provisioning && (
          <Section title="Provisioning configuration">
            <div class="source-preview">
              <CodeView path="config.json" text={JSON.stringify(review.provisioning, null, 2)} />
            </div>
          </Section>
        )}
      </div>
      <Changes changes={review.changes} />
    </Dialog>
  );
}

export function Variables({ names }: { names: string[] }) {
  return (
    <Section title="Variables">
      <ul class="rows dense">
        {names.map((name) => (
          <li key={name} class="row">
            <code class="grow truncate">{name}</code>
            <CopyButton text={name} label="Copy the name" />
          </li>
        ))}
      </ul>
      <p class="small faint">
        Studio supplies these to this project's commands. For a terminal, choose Write to .env in MCP
        connections. In a deployment, provide them through your own secret manager.
      </p>
    </Section>
  );
}
