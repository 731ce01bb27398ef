import { Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { Button, type ButtonProps } from "../../common/button";
import { closeDialog } from "../state/workspace";

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="stack tight">
      <h3 class="eyebrow">{title}</h3>
      {children}
    </section>
  );
}

export function SearchBox({
  label,
  value,
  onValue,
}: {
  label: string;
  value: string;
  onValue: (value: string) => void;
}) {
  return (
    <label class="search">
      <Search />
      <input
        class="input"
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onValue(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      />
    </label>
  );
}

export const matches = (text: string, query: string) =>
  text.toLowerCase().includes(query.trim().toLowerCase());

export const toggled = <Value,>(values: Value[], value: Value, on: boolean) => [
  ...values.filter((each) => each !== value),
  ...(on ? [value] : []),
];

/** A dialog's Cancel and submit buttons. */
export function Choices(submit: ButtonProps) {
  return (
    <>
      <Button onClick={closeDialog}>Cancel</Button>
      <Button type="submit" variant="primary" {...submit} />
    </>
  );
}
