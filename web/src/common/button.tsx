import type { ButtonHTMLAttributes } from "preact";
import { Spinner } from "./feedback";
import type { Icon } from "./icons";
import "./button.css";

export interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "icon"> {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  small?: boolean;
  icon?: Icon;
  /** Shows a spinner and takes no clicks. */
  busy?: boolean;
}

export function Button({
  variant = "secondary",
  small,
  icon: Icon,
  busy,
  disabled,
  children,
  ...rest
}: ButtonProps) {
  return (
    <button
      type="button"
      {...rest}
      class={`button ${rest.class ?? ""}`}
      data-variant={variant}
      data-small={small || undefined}
      disabled={disabled || busy}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: Icon; label: string }) {
  return <Button variant="ghost" aria-label={label} title={label} {...rest} class="icon-button" />;
}
