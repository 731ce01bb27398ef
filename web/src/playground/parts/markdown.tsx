// Markdown as elements. No text ever becomes HTML, and no image is fetched.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { CodeBlock } from "./value";

/** Longer text is shown as it is, since it would be parsed again for every piece that streams in. */
const MAX_LENGTH = 50_000;
const MAX_DEPTH = 24;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const ENTITY = /&(#\d+|#x[\da-f]+|\w+);/gi;

export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => {
    const tokens = tokensOf(text);
    return tokens ? elements(tokens, 0) : <p>{text}</p>;
  }, [text]);
  return <div class="markdown">{content}</div>;
}

function tokensOf(text: string) {
  try {
    return text.length <= MAX_LENGTH ? Lexer.lex(text) : undefined;
  } catch {
    return undefined; // Nested too deeply.
  }
}

const elements = (tokens: Token[], depth: number): ComponentChildren =>
  tokens.map((token) => (depth < MAX_DEPTH ? element(token as MarkedToken, depth + 1) : token.raw));

function element(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens ? elements(token.tokens, depth) : undefined;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return inner ?? decoded(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      return token.depth <= 2 ? <h3>{inner}</h3> : <h4>{inner}</h4>;
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return <token.type>{inner}</token.type>;
    case "br":
    case "hr":
      return <token.type />;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <CodeBlock text={token.text} />;
    case "link":
      return <Link href={token.href}>{inner}</Link>;
    case "image":
      return <Link href={token.href}>Image: {token.text || token.href}</Link>;
    case "list":
      return list(token, depth);
    case "table":
      return table(token, depth);
    default:
      return "block" in token && token.block ? <p>{token.raw.trimEnd()}</p> : token.raw;
  }
}

function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (!SAFE_LINK.test(href)) return <>{children}</>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function list({ ordered, start, items }: Tokens.List, depth: number) {
  const rows = items.map((item) => (
    <li>
      {item.task && <input type="checkbox" checked={item.checked} disabled />}
      {elements(item.tokens, depth)}
    </li>
  ));
  return ordered ? <ol start={Number(start)}>{rows}</ol> : <ul>{rows}</ul>;
}

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (Cell: "th" | "td", cells: Tokens.TableCell[]) => (
    <tr>
      {cells.map(({ align, tokens }) => (
        <Cell style={{ textAlign: align ?? "start" }}>{elements(tokens, depth)}</Cell>
      ))}
    </tr>
  );
  return (
    <table>
      <thead>{row("th", header)}</thead>
      <tbody>{rows.map((cells) => row("td", cells))}</tbody>
    </table>
  );
}

/** The parser is given one entity at a time, and never a tag. */
const decoded = (text: string) =>
  text.replace(
    ENTITY,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );
