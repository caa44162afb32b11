import type { Resources } from "./resources.js";

const trimmed = (value: number, digits: number): string => String(Number(value.toFixed(digits)));

/** A rounded duration for people: `450ms`, `20s`, `3m20s`, `1h30m`, `2d4h`. */
export function formatDuration(ms: number): string {
  if (!Number.isFinite(ms)) return "never";
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 10_000) return `${trimmed(ms / 1000, 1)}s`;
  const pair = (small: number, perLarge: number, largeUnit: string, smallUnit: string): string =>
    `${Math.floor(small / perLarge)}${largeUnit}${small % perLarge === 0 ? "" : `${small % perLarge}${smallUnit}`}`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds, 60, "m", "s");
  const minutes = Math.round(seconds / 60);
  return minutes < 48 * 60 ? pair(minutes, 60, "h", "m") : pair(Math.round(minutes / 60), 24, "d", "h");
}

export function formatMemory(memoryMb: number): string {
  if (memoryMb >= 1024 ** 2) return `${trimmed(memoryMb / 1024 ** 2, 1)} TB`;
  return memoryMb >= 1024 ? `${trimmed(memoryMb / 1024, 1)} GB` : `${Math.round(memoryMb)} MB`;
}

export function formatResources({ cpu, memoryMb, gpu }: Resources): string {
  return `${trimmed(cpu, 3)} cpu, ${formatMemory(memoryMb)}${gpu > 0 ? `, ${gpu} gpu` : ""}`;
}

/** `12,345`. */
export function formatCount(count: number): string {
  return Math.round(count).toLocaleString("en");
}

/** `1 task`, `3 tasks`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `a, b, c and 12 more`. */
export function listOfSome(names: readonly string[], most: number): string {
  return `${names.slice(0, most).join(", ")}${names.length > most ? ` and ${names.length - most} more` : ""}`;
}

/** Replaces control characters, so that a user's text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
}

/** Rows as aligned columns. A column is set to the left unless `isRight` picks it. */
export function alignColumns(
  rows: readonly (readonly (string | number)[])[],
  isRight: (column: number) => boolean = () => false,
): string {
  const cells = rows.map((row) => row.map((cell) => String(cell).replace(/\s/g, " ")));
  const columns = (cells[0] ?? []).map((_, column) => ({
    width: cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
    pad: isRight(column) ? ("padStart" as const) : ("padEnd" as const),
  }));
  const padded = (row: readonly string[]): string[] =>
    columns.map(({ width, pad }, column) => (row[column] ?? "")[pad](width));
  return cells.map((row) => padded(row).join("  ").trimEnd()).join("\n");
}
