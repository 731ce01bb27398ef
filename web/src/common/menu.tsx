import { Check, ChevronDown } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { Button, type ButtonProps } from "./button";
import type { Icon } from "./icons";
import { moveFocus } from "./keyboard";
import "./menu.css";

interface MenuProps extends Omit<ButtonProps, "label"> {
  /** Without one the button shows only its icon, and needs an aria-label. */
  label?: ComponentChildren;
}

/** A button that opens a list of MenuItems. As a popover, the browser closes it on Escape or a click outside. */
export function Menu({ label, children, ...button }: MenuProps) {
  const id = useId();
  const trigger = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);

  const place = () => {
    const { left, right, top, bottom } = trigger.current!.getBoundingClientRect();
    const [leftwards, upwards] = [left > innerWidth / 2, top > innerHeight * 0.6];
    Object.assign(list.current!.style, {
      left: leftwards ? "auto" : `${left}px`,
      right: leftwards ? `${innerWidth - right}px` : "auto",
      top: upwards ? "auto" : `${bottom + 6}px`,
      bottom: upwards ? `${innerHeight - top + 6}px` : "auto",
    });
  };
  const focusFirst = () => list.current?.querySelector<HTMLElement>("button:enabled")?.focus();

  return (
    <>
      <Button
        class={label ? "" : "icon-button"}
        {...button}
        ref={trigger}
        popoverTarget={id}
        aria-haspopup="menu"
      >
        {label}
        {label && <ChevronDown class="menu-chevron" />}
      </Button>
      <div
        ref={list}
        id={id}
        class="menu"
        role="menu"
        popover="auto"
        onBeforeToggle={place}
        onToggle={(event) => event.newState === "open" && focusFirst()}
        onKeyDown={(event) => moveFocus(event, "button:enabled")}
        onClick={() => list.current?.hidePopover()}
      >
        {children}
      </div>
    </>
  );
}

interface MenuItemProps {
  icon?: Icon;
  hint?: string;
  checked?: boolean;
  disabled?: boolean;
  onSelect: () => void;
  children: ComponentChildren;
}

export function MenuItem({ icon: Icon, hint, checked, disabled, onSelect, children }: MenuItemProps) {
  const role = checked === undefined ? "menuitem" : "menuitemradio";
  return (
    <button
      type="button"
      class="menu-item"
      role={role}
      aria-checked={checked}
      disabled={disabled}
      onClick={onSelect}
    >
      {Icon && <Icon />}
      <span class="grow">
        {children}
        {hint && <small>{hint}</small>}
      </span>
      {checked && <Check />}
    </button>
  );
}

export const MenuSeparator = () => <hr class="menu-separator" />;
