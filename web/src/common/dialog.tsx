import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./button";
import { ErrorCallout } from "./feedback";
import "./dialog.css";

interface DialogProps {
  title: string;
  description?: ComponentChildren;
  size?: "small" | "medium" | "large";
  onClose: () => void;
  /** Called by Enter in a field and by a button of type "submit", once the fields are valid. */
  onSubmit?: () => void;
  /** Shown above the footer, where no scrolling hides it. */
  error?: Error;
  footer?: ComponentChildren;
  children?: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. The browser traps focus and handles Escape. */
export function Dialog({
  title,
  description,
  size = "small",
  onClose,
  onSubmit,
  error,
  footer,
  children,
}: DialogProps) {
  const dialog = useModal();
  const titleId = useId();
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit?.();
  };
  return (
    <dialog ref={dialog} class="dialog" data-size={size} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
        <header>
          <h2 id={titleId}>{title}</h2>
          {description && <p class="muted">{description}</p>}
        </header>
        {children && <div class="dialog-body stack">{children}</div>}
        {error && (
          <div class="dialog-error">
            <ErrorCallout error={error} />
          </div>
        )}
        {footer && <footer class="row">{footer}</footer>}
        {/* Last, so that focus starts on the first field. */}
        <div class="dialog-close">
          <IconButton icon={X} label="Close" small onClick={onClose} />
        </div>
      </form>
    </dialog>
  );
}

/** Shows a <dialog> while it is mounted, then gives the focus back. */
export function useModal() {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    // Unless something else has taken it meanwhile, as an editor that the dialog opened does.
    const giveBack = () =>
      document.activeElement === document.body && (opener as HTMLElement | null)?.focus();
    return () => queueMicrotask(giveBack);
  }, []);
  return dialog;
}
