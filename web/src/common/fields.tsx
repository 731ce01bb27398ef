import type { ComponentChildren, InputHTMLAttributes, TextareaHTMLAttributes } from "preact";
import { useId } from "preact/hooks";
import "./fields.css";

interface Labelled<Value> {
  label: string;
  hint?: ComponentChildren;
  value: Value;
  onValue: (value: Value) => void;
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  control: (attributes: { id: string; "aria-describedby": string | undefined }) => ComponentChildren;
}

function Field({ label, hint, control }: FieldProps) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, "aria-describedby": hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}

type InputProps = Pick<
  InputHTMLAttributes,
  "placeholder" | "required" | "pattern" | "title" | "autofocus" | "disabled"
>;

export function TextField({
  label,
  hint,
  onValue,
  secret,
  ...input
}: Labelled<string> & InputProps & { secret?: boolean }) {
  const attributes = { class: "input", autocomplete: "off", spellcheck: false, ...input };
  const onInput = (event: Event) => onValue((event.target as HTMLInputElement).value);
  return (
    <Field
      label={label}
      hint={hint}
      control={(ids) =>
        secret ? (
          <input type="password" {...attributes} {...ids} onInput={onInput} />
        ) : (
          <input type="text" {...attributes} {...ids} onInput={onInput} />
        )
      }
    />
  );
}

export function TextArea({
  label,
  hint,
  onValue,
  ...area
}: Labelled<string> & Pick<TextareaHTMLAttributes, "placeholder" | "required" | "rows">) {
  return (
    <Field
      label={label}
      hint={hint}
      control={(ids) => (
        <textarea class="input" {...area} {...ids} onInput={(event) => onValue(event.currentTarget.value)} />
      )}
    />
  );
}

export interface Option<Value extends string = string> {
  value: Value;
  label: string;
}

export function SelectField<Value extends string>({
  label,
  hint,
  value,
  onValue,
  options,
}: Labelled<Value> & { options: readonly Option<Value>[] }) {
  return (
    <Field
      label={label}
      hint={hint}
      control={(ids) => (
        <select
          class="input"
          {...ids}
          value={value}
          onChange={(event) => onValue(event.currentTarget.value as Value)}
        >
          {options.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
      )}
    />
  );
}

export function Checkbox({
  label,
  hint,
  value,
  onValue,
  disabled,
}: Omit<Labelled<boolean>, "label"> & { label: ComponentChildren; disabled?: boolean }) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={value}
        disabled={disabled}
        onChange={(event) => onValue(event.currentTarget.checked)}
      />
      <span class="grow">
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}
