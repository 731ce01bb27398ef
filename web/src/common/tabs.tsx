import type { ComponentChildren } from "preact";
import type { Icon } from "./icons";
import { moveFocus } from "./keyboard";
import "./tabs.css";

export interface Tab<Value> {
  value: Value;
  label: ComponentChildren;
  icon?: Icon;
}

interface TabsProps<Value> {
  label: string;
  tabs: readonly Tab<Value>[];
  value: Value;
  onValue: (value: Value) => void;
  variant?: "segmented" | "underlined";
}

export function Tabs<Value extends string>({
  label,
  tabs,
  value,
  onValue,
  variant = "segmented",
}: TabsProps<Value>) {
  return (
    <div
      class="tabs"
      data-variant={variant}
      role="tablist"
      aria-label={label}
      onKeyDown={(event) => moveFocus(event, "[role=tab]", "horizontal")?.click()}
    >
      {tabs.map(({ icon: Icon, ...tab }) => (
        <button
          key={tab.value}
          type="button"
          role="tab"
          aria-selected={tab.value === value}
          tabIndex={tab.value === value ? 0 : -1}
          onClick={() => onValue(tab.value)}
        >
          {Icon && <Icon />}
          {tab.label}
        </button>
      ))}
    </div>
  );
}
