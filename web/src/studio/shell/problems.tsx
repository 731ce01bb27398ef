import { StatusIcon } from "../../common/feedback";
import { useProject } from "../state/project";
import type { Diagnostic } from "../types";

const MAX_SHOWN = 200;

export const faultText = ({ key, cause }: Diagnostic) => (key ? `${key}: ${cause}` : cause);

/** `linked` makes each one open its file. */
export function Problems({ faults, linked = true }: { faults: Diagnostic[]; linked?: boolean }) {
  const project = useProject();
  return (
    <ul class="problems plain-list">
      {faults.slice(0, MAX_SHOWN).map((fault) => (
        <li key={JSON.stringify(fault)}>
          <button
            type="button"
            disabled={!linked || !project.hasFile(fault.path)}
            onClick={() => project.edit(fault.path, fault.line)}
          >
            <StatusIcon status={fault.severity} />
            <span class="grow">
              <code>{fault.line ? `${fault.path}:${fault.line}` : fault.path}</code> {faultText(fault)}
              {fault.repair && <small>{fault.repair}</small>}
            </span>
          </button>
        </li>
      ))}
      {faults.length > MAX_SHOWN && <li class="faint">and {faults.length - MAX_SHOWN} more</li>}
    </ul>
  );
}
