import { Radio } from "lucide-preact";
import { inline, isObject, type JsonObject } from "../json";
import { Disclosure } from "../parts/disclosure";
import { Value } from "../parts/value";
import type { UiItem } from "../types";

/** An event from `ui.emit`. A value that counts `done` out of `of`, or out of `total`, is drawn as a bar. */
export function UiEvent({ name, value }: UiItem) {
  const { done, of, total = of, ...rest } = isObject(value) ? value : ({} as JsonObject);
  const counts = typeof done === "number" && typeof total === "number" && total > 0;
  const summary = (
    <>
      <Radio />
      <code class="truncate">{name}</code>
      {counts && <progress aria-label={name} value={done} max={total} />}
      {counts && (
        <span class="numeric">
          {done} of {total}
        </span>
      )}
      <span class="grow truncate">{inline(counts ? rest : value).slice(0, 200)}</span>
    </>
  );
  return (
    <Disclosure class="ui-event aside" summary={summary}>
      <Value value={value} />
    </Disclosure>
  );
}
