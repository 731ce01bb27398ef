// A form made of a tool's schema. It checks nothing, so that the tool's own validation is what answers.

import { SelectField, TextArea, TextField } from "../../common/fields";
import { blank, type JsonObject, meantBy, parsedOrText, pretty, type Schema } from "../../playground/json";

export type Typed = Record<string, string>;

const MAX_DEPTH = 5;

function fieldsOf(root: Schema) {
  return Object.entries(root.properties ?? {}).map(([name, written]) => {
    let schema = written;
    for (let depth = 0; depth < MAX_DEPTH && meantBy(schema, root); depth++)
      schema = { ...meantBy(schema, root), ...schema, ...innerOf(meantBy(schema, root)!) };
    const required = root.required?.includes(name) ?? false;
    const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);
    const isNested = schema.type === "object" || schema.type === "array";
    const first = !required
      ? ""
      : choices
        ? JSON.stringify(choices[0])
        : isNested
          ? pretty(blank(schema, root))
          : "";
    return { name, schema, required, choices, isNested, first };
  });
}

/** The keywords that lead further, which must not be kept from the schema before. */
const innerOf = ({ $ref, anyOf }: Schema) => ({ $ref, anyOf });

/** An empty field is left out, unless it is required text. */
export function argumentsOf(root: Schema, typed: Typed): JsonObject {
  const entries = fieldsOf(root).flatMap(({ name, schema, required, choices, first }) => {
    const text = Object.hasOwn(typed, name) ? typed[name]! : first;
    const isText = schema.type === "string" && !choices;
    return text || (isText && required) ? [[name, isText ? text : parsedOrText(text)]] : [];
  });
  return Object.fromEntries(entries);
}

interface ArgumentsProps {
  schema: Schema;
  typed: Typed;
  onTyped: (typed: Typed) => void;
}

export function Arguments({ schema: root, typed, onTyped }: ArgumentsProps) {
  const fields = fieldsOf(root);
  if (!fields.length) return <p class="faint">It takes no arguments.</p>;
  return fields.map(({ name, schema, required, choices, isNested, first }) => {
    const unset =
      schema.default !== undefined && schema.default !== null
        ? `${JSON.stringify(schema.default)} by default`
        : "optional";
    const kind = isNested ? `${schema.type} in JSON` : (schema.type ?? "JSON or text");
    const field = {
      key: name,
      label: name,
      hint: [kind, required ? "required" : unset, schema.description].filter(Boolean).join(" · "),
      value: Object.hasOwn(typed, name) ? typed[name]! : first,
      onValue: (text: string) => onTyped({ ...typed, [name]: text }),
    };
    if (choices) {
      const options = choices.map((each) => ({ value: JSON.stringify(each), label: pretty(each) }));
      return (
        <SelectField
          {...field}
          options={required ? options : [{ value: "", label: "Not given" }, ...options]}
        />
      );
    }
    return isNested ? (
      <div key={name} class="json-field">
        <TextArea {...field} rows={Math.min(Math.max(field.value.split("\n").length, 2), 10)} />
      </div>
    ) : (
      <TextField {...field} />
    );
  });
}
