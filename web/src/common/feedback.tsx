import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Icon, Tone } from "./icons";
import "./feedback.css";

export const Spinner = () => <span class="spinner" aria-hidden="true" />;

export function Loading({ children }: { children: ComponentChildren }) {
  return (
    <div class="loading" role="status">
      <Spinner />
      {children}
    </div>
  );
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <span class="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function IconTile({
  icon: Icon,
  tone = "neutral",
  large,
}: {
  icon: Icon;
  tone?: Tone;
  large?: boolean;
}) {
  return (
    <span class="icon-tile" data-tone={tone} data-large={large || undefined}>
      <Icon />
    </span>
  );
}

export const STATUS = {
  info: { icon: Info, tone: "blue" },
  success: { icon: CircleCheck, tone: "green" },
  warning: { icon: TriangleAlert, tone: "amber" },
  error: { icon: CircleAlert, tone: "red" },
} as const;
export type Status = keyof typeof STATUS;

export function StatusIcon({ status }: { status: Status }) {
  const { icon: Icon, tone } = STATUS[status];
  return <Icon class="toned" data-tone={tone} />;
}

interface CalloutProps {
  status?: Status;
  title?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Callout({ status = "info", title, actions, children }: CalloutProps) {
  return (
    <div class="callout" data-tone={STATUS[status].tone} role={status === "error" ? "alert" : undefined}>
      <StatusIcon status={status} />
      <div class="grow">
        {title && <strong>{title}</strong>}
        {children && <div class="callout-text">{children}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

/** Nothing without an error, so that it can always be rendered. */
export function ErrorCallout({ error }: { error: Error | undefined }) {
  return error ? <Callout status="error">{error.message}</Callout> : null;
}

interface EmptyStateProps {
  icon: Icon;
  tone?: Tone;
  title: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function EmptyState({ icon, tone, title, actions, children }: EmptyStateProps) {
  return (
    <div class="empty-state">
      <IconTile icon={icon} tone={tone} large />
      <h2>{title}</h2>
      {children && <p class="muted">{children}</p>}
      {actions && <div class="row wrap">{actions}</div>}
    </div>
  );
}
