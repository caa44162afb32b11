import type { Options } from "yargs";
import { alignColumns, printable } from "../../model/format.js";

export const jsonFlag = { json: { type: "boolean", describe: "Print JSON" } } as const satisfies Record<
  string,
  Options
>;

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  // JSON escapes only the lower control characters, and a terminal obeys the upper ones too.
  const escaped = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[\u007f-\u009f]/g, escaped)}\n`);
}

/** For problems and progress, which go to standard error. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** Aligned columns. A column that holds numbers is set to the right. */
export function table(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  return alignColumns([header, ...rows], (column) => rows.some((row) => typeof row[column] === "number"));
}
