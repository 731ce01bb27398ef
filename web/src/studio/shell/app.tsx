import { signal, untracked, useSignalEffect } from "@preact/signals";
import { CircleAlert, CircleCheck, FolderOpen, FolderSearch, KeyRound, Plus } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { Brand } from "../../common/brand";
import { Button } from "../../common/button";
import { loadTheRest } from "../../common/demand";
import { Callout, EmptyState, Loading } from "../../common/feedback";
import { useShortcut } from "../../common/keyboard";
import { toastError } from "../../common/toast";
import { locked } from "../api";
import { AssistantPanel } from "../assistant/panel";
import { Builder } from "../canvas/builder";
import { ChatPanel } from "../canvas/chat";
import { Inspector } from "../canvas/inspector";
import { Palette } from "../dialogs/palette";
import { NewAgent, OpenFolder } from "../dialogs/workspace";
import { Editor, useDraftDiagnostics } from "../editor/editor";
import { ProjectContext, useProject } from "../state/project";
import { current, dialog, failure, listing, openDialog, refresh } from "../state/workspace";
import { Drawer } from "./drawer";
import { Sidebar } from "./sidebar";
import { StrandedEdits } from "./stranded";
import { Toolbar } from "./toolbar";
import "./shell.css";

const visible = signal(true);
document.addEventListener("visibilitychange", () => (visible.value = !document.hidden));

export function App() {
  if (locked.value) {
    return (
      <main class="centred alone">
        <Brand product="Studio" />
        <EmptyState icon={KeyRound} tone="accent" title="Open Studio with its private URL">
          The terminal that runs <code>harnest studio</code> shows it, and each launch has a new one. Open it
          in a new tab, and this one then goes on, with any unsaved edits.
        </EmptyState>
      </main>
    );
  }
  const project = current.value;
  return (
    <ProjectContext.Provider value={project}>
      <div class="studio">
        <Sidebar />
        <main class="stage">
          <StrandedEdits />
          {project ? <ProjectScreen key={project.id} /> : <Welcome />}
        </main>
      </div>
      {dialog.value}
    </ProjectContext.Provider>
  );
}

function Welcome() {
  if (failure.value)
    return <Failed title="The workspace did not open" error={failure.value} retry={refresh} />;
  if (!listing.value) return <Loading>Looking for agents…</Loading>;
  const { problem } = listing.value;
  const actions = (
    <>
      <Button variant="primary" icon={Plus} onClick={() => openDialog(<NewAgent />)}>
        Create an agent
      </Button>
      <Button icon={FolderOpen} onClick={() => openDialog(<OpenFolder />)}>
        Open folder
      </Button>
    </>
  );
  return (
    <div class="centred dotted">
      <EmptyState
        icon={FolderSearch}
        tone={problem ? "amber" : "accent"}
        title={problem ? "Too much to search" : "No agents in this workspace yet"}
        actions={actions}
      >
        {problem ??
          "An agent is a folder of instructions, tools and skills. Start with one that already runs, and make it yours."}
      </EmptyState>
    </div>
  );
}

function ProjectScreen() {
  const project = useProject();
  // A browser allows a server only six connections, so a hidden tab gives its stream up.
  useSignalEffect(() => {
    const leaving = new AbortController();
    if (visible.value) untracked(() => void project.follow(leaving.signal));
    return () => leaving.abort();
  });

  const error = project.failure.value;
  if (project.view.value) return <Workbench />;
  return error ? (
    <Failed title="This project did not open" error={error} retry={() => project.refresh()} />
  ) : (
    <Loading>Reading the project…</Loading>
  );
}

function Workbench() {
  const project = useProject();
  const { screen, assistantOpen, drawer, failure, view } = project;
  useDraftDiagnostics(project);
  useEffect(loadTheRest, []);
  useShortcut("k", () => openDialog(<Palette />));
  useShortcut("s", () => project.buffers.saveAll().catch(toastError));
  useShortcut("i", () => (assistantOpen.value = !assistantOpen.value));
  useShortcut("j", () => (drawer.value = drawer.value ? undefined : "output"));
  useEffect(() => {
    document.title = `${view.value?.name} · Harnest Studio`;
  }, [view.value?.name]);

  const selected = screen.value === "canvas" && project.items.value.get(project.selected.value ?? "");
  return (
    <>
      <Toolbar />
      {failure.value && (
        <div class="banner">
          <Callout status="error">{failure.value.message}</Callout>
        </div>
      )}
      <div class="workbench">
        <div class="work">
          {screen.value === "canvas" ? <Builder /> : <Editor />}
          <Drawer />
        </div>
        {assistantOpen.value ? (
          <AssistantPanel />
        ) : (
          selected && <Inspector key={selected.id} item={selected} />
        )}
        {project.chatOpen.value && <ChatPanel />}
      </div>
    </>
  );
}

function Failed({ title, error, retry }: { title: string; error: Error; retry: () => void }) {
  return (
    <EmptyState
      icon={CircleAlert}
      tone="red"
      title={title}
      actions={<Button onClick={() => retry()}>Try again</Button>}
    >
      {error.message}
    </EmptyState>
  );
}

/** Where Fused sends the sign-in tab. Studio's own tab notices by itself. */
export function SignInResult({ done }: { done: boolean }) {
  return (
    <main class="centred alone">
      <Brand product="Studio" />
      {done ? (
        <EmptyState icon={CircleCheck} tone="green" title="Connected to Fused">
          Close this tab and go on in MCP connections.
        </EmptyState>
      ) : (
        <EmptyState icon={CircleAlert} tone="red" title="The sign-in did not complete">
          It was refused, has expired, or began in another browser. Close this tab and choose Connect Fused
          again.
        </EmptyState>
      )}
    </main>
  );
}
