import type { Options } from "yargs";
import { printable } from "../../model/format.js";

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
  const cells = [header, ...rows].map((row) => row.map((cell) => String(cell).replace(/\s/g, " ")));
  const columns = header.map((_, index) => ({
    width: cells.reduce((width, row) => Math.max(width, row[index]?.length ?? 0), 0),
    isNumeric: rows.some((row) => typeof row[index] === "number"),
  }));
  const line = (row: readonly string[]): string[] =>
    columns.map(({ width, isNumeric }, index) => (row[index] ?? "")[isNumeric ? "padStart" : "padEnd"](width));
  return cells.map((row) => line(row).join("  ").trimEnd()).join("\n");
}
