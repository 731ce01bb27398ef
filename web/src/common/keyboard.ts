import { useEffect, useRef } from "preact/hooks";

const APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

/** Calls `action` on Ctrl+key, or on ⌘+key on a Mac, unless a dialog is open. */
export function useShortcut(key: string, action: () => void) {
  const latest = useRef(action);
  latest.current = action;
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      if (!withModifier(event, key) || event.defaultPrevented || document.querySelector("dialog[open]"))
        return;
      event.preventDefault();
      latest.current();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [key]);
}

export function withModifier(event: KeyboardEvent, key: string) {
  const held = APPLE ? event.metaKey : event.ctrlKey;
  return held && !event.shiftKey && !event.altKey && event.key.toLowerCase() === key.toLowerCase();
}

export const shortcutLabel = (key: string) => (APPLE ? `⌘${key}` : `Ctrl ${key}`);

/** A keydown handler: arrows, Home and End move among the elements that match `selector`. */
export function moveFocus(
  event: KeyboardEvent,
  selector: string,
  axis: "vertical" | "horizontal" = "vertical",
) {
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector)];
  const index = items.indexOf(document.activeElement as HTMLElement);
  const [back, forward] = axis === "vertical" ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"];
  const next = { [back]: Math.max(index, 0) - 1, [forward]: (index + 1) % items.length, Home: 0, End: -1 }[
    event.key
  ];
  if (next === undefined) return undefined;
  event.preventDefault();
  const target = items.at(next);
  target?.focus();
  return target;
}
