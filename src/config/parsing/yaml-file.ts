import {
  type Alias,
  Composer,
  type CST,
  Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
} from "yaml";
import type { z } from "zod";
import { InputError, messageOf } from "../../model/problems.js";
import { findingsOf, type Path, pathText } from "../../model/validation.js";
import { MEGABYTE, readTextFile } from "./text-file.js";
import { joinSplitNumbers, trimUnquoted } from "./yaml-typing.js";

const MAX_YAML_BYTES = 4 * MEGABYTE;
const MAX_NESTING = 20;
const MAX_ALIASES = 10_000;
const MAX_PROBLEMS_SHOWN = 20;

const CAUSES: Partial<Record<ErrorCode, string>> = {
  MULTILINE_IMPLICIT_KEY: 'is not "key: value" with a plain space after the colon, nor a comment that starts with #',
  BLOCK_AS_IMPLICIT_KEY: 'is not valid YAML: check the indentation, and quote a value that contains ": "',
};

/** A file's content, with the way back from a part of it to its line. */
export interface Located<T> {
  readonly value: T;
  /** `scenario.yml:12: load[2].pool`, for messages about what the schema cannot see. */
  where(path: Path): string;
}

interface Parsed {
  readonly document: Document;
  lineAt(offset: number | undefined): number;
}

const OPTIONS = {
  // Scalars stay text, so that `1.10`, `007` and `no` reach a command or a variable as they were written.
  schema: "failsafe",
  customTags: ["null"],
  merge: true,
  logLevel: "error",
  // The library's search for repeated keys is quadratic.
  uniqueKeys: false,
} satisfies ConstructorParameters<typeof Composer>[0];

/** Feeds the parser by hand, to stop at the first stray token or level too many rather than after megabytes of them. */
function* tokensOf(text: string, lines: LineCounter, file: string): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text.replace(/\r\n?/g, "\n"))) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error") return;
    }
    // Besides collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_NESTING + 2) {
      const { line } = lines.linePos(parser.offset);
      throw new InputError(`${file}:${line}: is nested deeper than the limit of ${MAX_NESTING} levels`);
    }
  }
  yield* parser.end();
}

function parse(text: string, file: string): Parsed {
  if (text.length > MAX_YAML_BYTES) {
    throw new InputError(`${file} is not valid JSON, and is larger than the limit of 4 MB for YAML`);
  }
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  const [document = new Document(), second, third] = new Composer(OPTIONS).compose(tokensOf(text, lines, file), true);
  // A closing `---` opens a document that is empty.
  const extra = isScalar(second?.contents) && second.contents.value === null ? third : second;
  if (extra && document.errors.length === 0) {
    throw new InputError(`${file}:${lineAt(extra.range[0])}: holds more than one YAML document`);
  }
  return { document, lineAt };
}

/** An open quote is noticed only where its text ends, which may be at the end of the file. */
function openingOf(document: Document, offset: number): number {
  let opening = offset;
  visit(document, {
    Scalar(_, { type, range }) {
      if (type?.startsWith("QUOTE") && range?.[1] === offset) opening = range[0];
    },
  });
  return opening;
}

function contentOf({ document, lineAt }: Parsed, file: string): unknown {
  const refuse = (offset: number | undefined, cause: string): never => {
    throw new InputError(`${file}:${lineAt(offset)}: ${cause}`);
  };
  for (const { code, pos, message } of document.errors) {
    const offset = message.startsWith("Missing closing") ? openingOf(document, pos[0]) : pos[0];
    // After its colon, the library's message quotes the file.
    refuse(offset, CAUSES[code] ?? `is not valid YAML: ${message.replace(/: .*/s, "")}`);
  }
  for (const { code, pos, message } of document.warnings) {
    // The library would drop the word, as a tag that it does not know. YAML's own, like `!!int`, lose nothing.
    const isLost = code === "TAG_RESOLVE_FAILED" && !message.includes("tag:yaml.org");
    if (isLost) refuse(pos[0], "a value that starts with ! needs quotes");
  }
  const aliases: Alias[] = [];
  const tooMany = `has more than the limit of ${MAX_ALIASES} aliases`;
  visit(document, {
    Alias(_, node) {
      if (aliases.push(node) > MAX_ALIASES) refuse(node.range?.[0], tooMany);
    },
    Scalar(role, node) {
      // Trimmed, such a key would silently belong to the mapping above the one that it seems to be in.
      if (role === "key" && node.type === "PLAIN" && /^\s/.test(String(node.source))) {
        refuse(node.range?.[0], "is indented with no-break spaces; use plain ones");
      }
      trimUnquoted(node);
    },
    Map(_, node) {
      joinSplitNumbers(node);
      const keys = new Set<unknown>();
      for (const { key } of node.items) {
        if (!isScalar(key)) return refuse(node.range?.[0], "has a key that is not plain text");
        const name = String(key.source).trimEnd();
        if (keys.has(name)) refuse(key.range?.[0], `the key "${name}" appears twice`);
        keys.add(name);
      }
    },
  });
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (error) {
    const message = messageOf(error);
    const unresolved = aliases.find(({ source }) => message.endsWith(`alias): ${source}`));
    if (unresolved) refuse(unresolved.range?.[0], "a value that starts with * needs quotes");
    throw new InputError(`${file}: ${message.startsWith("Excessive alias") ? `${tooMany}, once expanded` : message}`);
  }
}

/** The line of the deepest part of `path` that the file has. */
function lineOf({ document, lineAt }: Parsed, path: Path): number {
  let node: unknown = document.contents;
  let offset = isNode(node) ? node.range?.[0] : 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const marker = pair?.key ?? node;
    if (isNode(marker)) offset = marker.range?.[0];
  }
  return lineAt(offset);
}

/** Checks a value against its schema, and throws one `InputError` with a line for each problem. */
export function validated<Schema extends z.ZodType>(
  input: unknown,
  schema: Schema,
  placeOf: (path: Path) => string,
): Located<z.output<Schema>> {
  const where = (path: Path, key?: string): string =>
    [placeOf(key === undefined ? path : [...path, key]), pathText(path)].filter(Boolean).join(": ");
  const result = schema.safeParse(input);
  if (result.success) return { value: result.data, where };
  const findings = findingsOf(result.error.issues);
  const lines = findings
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ path, key, message }) => `${where(path, key)}: ${message}`);
  if (findings.length > lines.length) lines.push(`and ${findings.length - lines.length} more problems`);
  throw new InputError(lines.join("\n"));
}

/** JSON is YAML too, but its own parser is a hundred times faster on a large snapshot. */
function asJson(text: string): unknown {
  try {
    return /^\s*\{/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Reads YAML or JSON. Single values reach the schema as text or as numbers, so build it from `fields.ts`. */
export function parseYaml<Schema extends z.ZodType>(
  text: string,
  file: string,
  schema: Schema,
): Located<z.output<Schema>> {
  let parsed: Parsed | undefined;
  const source = (): Parsed => (parsed ??= parse(text, file));
  const content = asJson(text) ?? contentOf(source(), file);
  if (content === null) throw new InputError(`${file} is empty`);
  return validated(content, schema, (path) =>
    text.length > MAX_YAML_BYTES ? file : `${file}:${lineOf(source(), path)}`,
  );
}

export function readYamlFile<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  maxBytes = MAX_YAML_BYTES,
): Located<z.output<Schema>> {
  return parseYaml(readTextFile(file, maxBytes), file, schema);
}
