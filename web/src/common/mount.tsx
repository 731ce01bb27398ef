import "./base.css";
import { type ComponentChildren, render } from "preact";
import { Toasts } from "./toast";

/** Starts a page. Import this module first, so that the base styles come before all others. */
export function mount(page: ComponentChildren) {
  render(
    <>
      {page}
      <Toasts />
    </>,
    document.getElementById("app")!,
  );
}
