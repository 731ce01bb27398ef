import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Dialog } from "../../common/dialog";
import { Badge, Callout } from "../../common/feedback";
import { Checkbox, TextField } from "../../common/fields";
import { plural } from "../../common/format";
import { useAction } from "../../common/hooks";
import { toast } from "../../common/toast";
import { Choices, matches, SearchBox, Section, toggled } from "../shell/parts";
import { useProject } from "../state/project";
import { closeDialog } from "../state/workspace";
import type { ApiOperation, ApiSurvey } from "../types";

const MAX_LISTED = 200;
const MANY_TOOLS = 30;

/** Reads an OpenAPI description, and then adds the operations that are picked from it. */
export function AddApi({ owner }: { owner: string }) {
  const project = useProject();
  const [source, setSource] = useState("");
  const [survey, setSurvey] = useState<ApiSurvey | undefined>(undefined);
  const [operations, setOperations] = useState<string[]>([]);
  const [fields, setFields] = useState({ name: "", url: "", token: "", header: "Authorization" });
  const field = (name: keyof typeof fields) => ({
    value: fields[name],
    onValue: (value: string) => setFields({ ...fields, [name]: value.trim() }),
  });

  const step = useAction(async () => {
    if (!survey) {
      const found = await project.api.post("apis/survey", { source });
      setSurvey(found);
      setOperations([]);
      return setFields({ ...fields, url: found.url ?? "" });
    }
    if (!operations.length) throw new Error("Pick at least one operation.");
    const [path = ""] = await project.api.post("apis", { source, owner, operations, ...fields });
    await project.refresh();
    closeDialog();
    project.reveal(path);
    toast(`Added ${path}`, "success", { label: "Edit", run: () => project.edit(path) });
  });
  const changeSource = (text: string) => {
    setSource(text);
    setSurvey(undefined);
  };
  return (
    <Dialog
      size="medium"
      title="Add an HTTP API"
      description="Each operation that you pick becomes a tool. Those that write need approval."
      onClose={closeDialog}
      onSubmit={step.run}
      error={step.error}
      footer={<Choices busy={step.busy}>{survey ? "Add API" : "List operations"}</Choices>}
    >
      <TextField
        label="OpenAPI description"
        hint="Its URL, or a file's path from the project's folder. The project gets a copy."
        placeholder="https://example.com/openapi.json"
        required
        value={source}
        onValue={changeSource}
      />
      {survey && (
        <>
          <Operations offered={survey.operations} picked={operations} onPicked={setOperations} />
          <div class="field-row">
            <TextField
              label="Client name"
              hint="Its tools' prefix."
              placeholder="shop"
              required
              {...field("name")}
            />
            <TextField label="Base URL" hint="Where the calls go." required {...field("url")} />
          </div>
          <div class="field-row">
            <TextField label="Token" hint="Optional. It goes to .env." secret {...field("token")} />
            <TextField
              label="Sent in the header"
              hint="Authorization sends a bearer token."
              required
              {...field("header")}
            />
          </div>
        </>
      )}
    </Dialog>
  );
}

interface OperationsProps {
  offered: ApiOperation[];
  picked: string[];
  onPicked: (names: string[]) => void;
}

function Operations({ offered, picked, onPicked }: OperationsProps) {
  const [query, setQuery] = useState("");
  const found = offered.filter(({ name, method, path }) => matches(`${name} ${method} ${path}`, query));
  const pickFound = () => onPicked([...new Set([...picked, ...found.map(({ name }) => name)])]);
  return (
    <Section title={`${picked.length} of ${plural(offered.length, "operation")} picked`}>
      <div class="row">
        <div class="grow">
          <SearchBox label="Filter operations" value={query} onValue={setQuery} />
        </div>
        <Button onClick={pickFound}>{query.trim() ? "Pick these" : "Pick all"}</Button>
        <Button disabled={!picked.length} onClick={() => onPicked([])}>
          Clear
        </Button>
      </div>
      <ul class="rows dense api-operations">
        {found.slice(0, MAX_LISTED).map(({ name, method, path, writes }) => (
          <li key={name} class="row">
            <Checkbox
              label={<code>{name}</code>}
              value={picked.includes(name)}
              onValue={(on) => onPicked(toggled(picked, name, on))}
            />
            <code class="grow truncate faint">
              {method} {path}
            </code>
            {writes && <Badge tone="amber">approval</Badge>}
          </li>
        ))}
        {found.length > MAX_LISTED && <li class="faint">Filter to see {found.length - MAX_LISTED} more.</li>}
        {!found.length && <li class="faint">Nothing matches.</li>}
      </ul>
      {picked.length > MANY_TOOLS && (
        <Callout status="warning">
          A model chooses badly among so many tools, and pays for each in every request.
        </Callout>
      )}
    </Section>
  );
}
