import { Diff } from "../../common/code/views";
import { Badge } from "../../common/feedback";
import { FileIcon } from "../editor/icon";
import type { FileChange } from "../types";
import "./dialogs.css";

export function ChangeHeading({ change }: { change: FileChange }) {
  return (
    <>
      <FileIcon path={change.path} />
      <code class="grow truncate">{change.path}</code>
      {change.before === null ? (
        <Badge tone="green">New</Badge>
      ) : change.after === null ? (
        <Badge tone="red">Deleted</Badge>
      ) : (
        <Badge tone="blue">Changed</Badge>
      )}
    </>
  );
}

export function Comparison({
  labels,
  ...texts
}: {
  path: string;
  before: string;
  after: string;
  labels: [string, string];
}) {
  return (
    <>
      <div class="change-sides eyebrow">
        {labels.map((label) => (
          <span key={label}>{label}</span>
        ))}
      </div>
      <Diff {...texts} />
    </>
  );
}

/** Each file before and after. */
export function Changes({ changes }: { changes: FileChange[] }) {
  return changes.map((change) => (
    <section key={change.path} class="change" aria-label={change.path}>
      <h3 class="row">
        <ChangeHeading change={change} />
      </h3>
      <Comparison
        path={change.path}
        before={change.before ?? ""}
        after={change.after ?? ""}
        labels={["Before", "After"]}
      />
    </section>
  ));
}
