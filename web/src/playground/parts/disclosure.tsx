import { ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

interface DisclosureProps {
  class: string;
  summary: ComponentChildren;
  /** It opens when this becomes true. */
  open?: boolean;
  children: ComponentChildren;
}

/** A row that opens. What is inside costs nothing until then. */
export function Disclosure({ summary, open = false, children, ...rest }: DisclosureProps) {
  const [shown, setShown] = useState(open);
  useEffect(() => void (open && setShown(true)), [open]);
  return (
    <details
      class={`disclosure ${rest.class}`}
      open={shown}
      onToggle={(event) => setShown(event.currentTarget.open)}
    >
      <summary>
        {summary}
        <ChevronRight class="chevron" />
      </summary>
      {shown && <div class="disclosed stack">{children}</div>}
    </details>
  );
}
