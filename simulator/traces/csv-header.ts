import { parse } from "csv-parse/sync";
import { InputError } from "../../src/model/problems.js";
import { type ColumnNames, type Columns, matchColumns, plainHeading } from "./csv-columns.js";

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_TITLE_LINES = 50;
const MAX_HEADER_LENGTH = 10_000;

export interface Header {
  /** From 1. */
  readonly line: number;
  /** Where the next line begins in the text. */
  readonly end: number;
  readonly delimiter: string;
  readonly width: number;
  readonly columns: Columns;
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line.slice(0, MAX_HEADER_LENGTH), { delimiter, trim: true, relax_quotes: true })[0] ?? [];
  } catch {
    return [];
  }
}

/** Files that were joined repeat their header, not always in the same spelling. */
export function repeatsHeader(cells: readonly string[], { columns: { arrival } }: Header): boolean {
  const text = cells[arrival.index] ?? "";
  return !/^\d/.test(text) && plainHeading(text) === plainHeading(arrival.heading);
}

/** The first line that names the columns. What is above it is taken for a title. */
export function findHeader(text: string, file: string, names: ColumnNames, needsPool: boolean): Header {
  let nearest: { line: number; missing: readonly string[] } | undefined;
  let line = 0;
  for (const { 0: whole, 1: content = "", index } of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    if (++line > MAX_TITLE_LINES) break;
    for (const delimiter of DELIMITERS) {
      const cells = cellsOf(content, delimiter);
      const columns = matchColumns(cells, names, needsPool, `${file}:${line}`);
      if (!("missing" in columns)) return { line, end: index + whole.length, delimiter, width: cells.length, columns };
      if (cells.filter((cell) => /^\p{L}/u.test(cell)).length < 2) continue;
      if (columns.missing.length < (nearest?.missing.length ?? Infinity)) nearest = { line, ...columns };
    }
  }
  const cause = nearest ? `the header has no column ${nearest.missing.join(" or ")}` : "has no header";
  throw new InputError(
    `${file}:${nearest?.line ?? 1}: ${cause}; a trace begins with arrival_s,${needsPool ? "pool," : ""}duration_s. ` +
      "For other headings, add columns: { arrival: …, pool: …, duration: … } to its row of load",
  );
}
