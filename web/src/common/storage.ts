import { effect, signal } from "@preact/signals";

/** A signal that this browser remembers. For preferences: never put a secret or a user's work in one. */
export function remembered<Value>(name: string, initial: Value) {
  const key = `harnest.v1.${name}`;
  const stored = localStorage.getItem(key);
  const value = signal<Value>(stored === null ? initial : JSON.parse(stored));
  effect(() => localStorage.setItem(key, JSON.stringify(value.value)));
  // Other tabs follow a change.
  addEventListener(
    "storage",
    (event) => event.key === key && event.newValue && (value.value = JSON.parse(event.newValue)),
  );
  return value;
}
