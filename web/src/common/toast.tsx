import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { Button, IconButton } from "./button";
import { type Status, StatusIcon } from "./feedback";
import "./toast.css";

interface Toast {
  text: string;
  status: Status;
  action?: { label: string; run: () => void };
}

const current = signal<Toast | undefined>(undefined);

/** A passing message, which replaces the last. A failure stays longer. */
export function toast(text: string, status: Status = "success", action?: Toast["action"]) {
  const shown = (current.value = { text, status, action });
  setTimeout(() => current.value === shown && dismiss(), status === "success" && !action ? 3500 : 10000);
}

export const toastError = (error: unknown) =>
  toast(error instanceof Error ? error.message : String(error), "error");

function dismiss() {
  current.value = undefined;
}

export function Toasts() {
  const shown = current.value;
  const act = () => {
    dismiss();
    shown?.action?.run();
  };
  return (
    <div class="toasts" aria-live="polite">
      {shown && (
        <div class="toast row" key={shown.text}>
          <StatusIcon status={shown.status} />
          <span class="grow">{shown.text}</span>
          {shown.action && (
            <Button small onClick={act}>
              {shown.action.label}
            </Button>
          )}
          <IconButton icon={X} label="Dismiss" small onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
