export type JsonObject = Record<string, unknown>;

/** The keywords of JSON Schema that the pages read. */
export interface Schema {
  description?: string;
  required?: string[];
  type?: string;
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
}

export const pretty = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const { rawJSON } = JSON as { rawJSON?: (source: string) => unknown };

/** Where the browser can, it keeps every digit of a long id, which a JavaScript number would round. */
export const parseJson = (text: string) =>
  JSON.parse(text, (_, value, context?: { source: string }) =>
    rawJSON && Number.isInteger(value) && !Number.isSafeInteger(value) ? rawJSON(context!.source) : value,
  );

/** The value that the text spells, or else the text. */
export function parsedOrText(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

/** The object or list that a value is or spells. */
export function structure(value: unknown) {
  const parsed = typeof value === "string" && /^\s*[[{]/.test(value) ? parsedOrText(value) : value;
  return typeof parsed === "object" && parsed !== null ? parsed : undefined;
}

export function parseObject(text: string, what: string) {
  const value = parsedOrText(text.trim() || "{}");
  if (!isObject(value)) throw new Error(`${what} must be a JSON object, such as {"name": "value"}.`);
  return value;
}

/** `a: 1, b: "x"`, for one line. */
export const inline = (value: unknown) =>
  isObject(value)
    ? Object.entries(value)
        .map(([name, each]) => `${name}: ${JSON.stringify(each)}`)
        .join(", ")
    : pretty(value);

const BLANKS: JsonObject = { string: "", integer: 0, number: 0, boolean: false, array: [], object: {} };
const MAX_DEPTH = 5;

/** What a reference leads to, or the first choice of a union. */
export const meantBy = (schema: Schema, root: Schema) =>
  schema.$ref ? root.$defs?.[schema.$ref.split("/").at(-1)!] : schema.anyOf?.[0];

/** A value of the schema's shape, to be filled in. */
export function blank(schema: Schema, root = schema, depth = 0): unknown {
  if ("default" in schema) return schema.default;
  if (depth > MAX_DEPTH) return null;
  const meant = meantBy(schema, root);
  if (meant) return blank(meant, root, depth + 1);
  if (!schema.properties) return schema.enum?.[0] ?? BLANKS[schema.type ?? ""] ?? null;
  const fields = Object.entries(schema.properties);
  return Object.fromEntries(fields.map(([name, field]) => [name, blank(field, root, depth + 1)]));
}
