import { Menu } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { IconButton } from "../../common/button";
import { drawerOpen } from "../state/navigation";

export function Toolbar({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <header class="toolbar row">
      <span class="narrow-only">
        <IconButton icon={Menu} label="Menu" onClick={() => (drawerOpen.value = true)} />
      </span>
      <h2 class="grow truncate">{title}</h2>
      {children}
    </header>
  );
}
