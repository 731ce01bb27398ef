import { Download, FlaskConical, Play, Square } from "lucide-preact";
import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Callout, EmptyState, ErrorCallout, Loading } from "../../common/feedback";
import { plural } from "../../common/format";
import { useLoad } from "../../common/hooks";
import { Menu, MenuItem } from "../../common/menu";
import { Tabs } from "../../common/tabs";
import { download } from "../parts/download";
import { facts, toneOf } from "../parts/status";
import { chosenSuite, loadFolder, resultsOf, runEvals, running } from "../state/evals";
import type { CaseOutcome, Suite, Trajectory } from "../types";
import { CaseRow, verdictOf } from "./case";
import "./evals.css";

const PAGE = 200;
const MAX_OPENED = 5;
const TRAJECTORIES: { value?: Trajectory; label: string; hint: string }[] = [
  { label: "As configured", hint: "What the eval files say" },
  { value: "business", label: "Business", hint: "The expected calls, in order; others may come between" },
  { value: "strict", label: "Strict", hint: "The expected calls and no others" },
];
const TALLY = {
  passed: "passed",
  failed: "failed",
  error: "errored",
  not_evaluated: "not evaluated",
} as const;

/** The files are read afresh for each run, so the list is too. */
export const useFolder = () => useLoad(loadFolder, [running.value]);

export function Suites({ folder }: { folder: ReturnType<typeof useFolder> }) {
  const suites = folder.value?.suites ?? [];
  const suite = suites.find(({ id }) => id === chosenSuite.value) ?? suites[0];
  const tabs = suites.map(({ id }) => ({ value: id, label: id }));
  return (
    <>
      {suite && suites.length > 1 && (
        <div class="suites">
          <Tabs
            label="Suites"
            variant="underlined"
            tabs={tabs}
            value={suite.id}
            onValue={(id) => (chosenSuite.value = id)}
          />
        </div>
      )}
      <div class="scrolling">
        <div class="sheet stack">
          <ErrorCallout error={folder.error} />
          {folder.value?.problems.map(({ severity, text }) => (
            <Callout status={severity}>{text}</Callout>
          ))}
          {suite && <SuiteView key={suite.id} suite={suite} />}
        </div>
        {!folder.value && folder.loading && <Loading>Reading evals/</Loading>}
        {folder.value && !suite && (
          <EmptyState icon={FlaskConical} tone="accent" title="No eval suites yet">
            Have a conversation that goes well and choose <b>Save as eval case</b>, or run{" "}
            <code>harnest add eval NAME</code>.
          </EmptyState>
        )}
      </div>
    </>
  );
}

function SuiteView({ suite }: { suite: Suite }) {
  const [trajectory, setTrajectory] = useState(TRAJECTORIES[0]!);
  const [shown, setShown] = useState(PAGE);
  const { outcomes, report, error } = resultsOf(suite);
  const run = running.value;
  const own = run?.suiteId === suite.id ? run : undefined;
  const faulty = [...outcomes.values()].filter((outcome) => outcome.faults.length).map(({ id }) => id);
  // Past the first page, a case that needs attention is listed all the same.
  const listed = suite.cases.filter(({ id }, at) => at < shown || outcomes.get(id)?.faults.length);
  return (
    <>
      <div class="suite row wrap">
        <div class="grow">
          <h3 class="truncate">{suite.id}</h3>
          <p class="faint verbatim">{facts(suite.path, plural(suite.cases.length, "case"))}</p>
        </div>
        <Menu label={`Trajectory: ${trajectory.label.toLowerCase()}`}>
          {TRAJECTORIES.map((each) => (
            <MenuItem hint={each.hint} checked={each === trajectory} onSelect={() => setTrajectory(each)}>
              {each.label}
            </MenuItem>
          ))}
        </Menu>
        {own ? (
          <Button icon={Square} onClick={own.stop}>
            Stop
          </Button>
        ) : (
          <Button
            variant="primary"
            icon={Play}
            disabled={Boolean(run)}
            onClick={() => runEvals(suite, trajectory.value)}
          >
            Run suite
          </Button>
        )}
      </div>
      {suite.description && <p class="muted verbatim">{suite.description}</p>}
      <ErrorCallout error={error} />
      {(own || outcomes.size > 0) && (
        <Tally suite={suite} outcomes={[...outcomes.values()]} report={report} />
      )}
      <div class="cases">
        {listed.map((each) => (
          <CaseRow
            key={each.id}
            evalCase={each}
            outcome={outcomes.get(each.id)}
            pending={Boolean(own) && (own?.caseId ?? each.id) === each.id}
            open={faulty.slice(0, MAX_OPENED).includes(each.id)}
            onRun={run ? undefined : () => runEvals(suite, trajectory.value, each.id)}
          />
        ))}
      </div>
      {listed.length < suite.cases.length && (
        <Button onClick={() => setShown(shown + PAGE)}>Show more cases</Button>
      )}
    </>
  );
}

function Tally({ suite, outcomes, report }: { suite: Suite; outcomes: CaseOutcome[]; report?: string }) {
  const total = Math.max(suite.cases.length, outcomes.length);
  const groups = (Object.keys(TALLY) as (keyof typeof TALLY)[])
    .map((verdict) => ({ verdict, count: outcomes.filter((each) => verdictOf(each) === verdict).length }))
    .filter(({ count }) => count);
  const tokens = outcomes.reduce((sum, each) => sum + (each.tokens ?? 0), 0);
  return (
    <div class="tally card stack">
      <div class="row wrap">
        <strong role="status">
          {groups.map(({ verdict, count }) => `${count} ${TALLY[verdict]}`).join(", ") || "Running"}
        </strong>
        <span class="grow faint">
          {facts(
            outcomes.length < total && `${outcomes.length} of ${total} run`,
            tokens && plural(tokens, "token"),
          )}
        </span>
        {report && (
          <Button small variant="ghost" icon={Download} onClick={() => download(`${suite.id}.html`, report)}>
            Report
          </Button>
        )}
      </div>
      <div class="meter">
        {groups.map(({ verdict, count }) => (
          <span key={verdict} data-tone={toneOf(verdict)} style={{ width: `${(count / total) * 100}%` }} />
        ))}
      </div>
    </div>
  );
}
