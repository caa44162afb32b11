import { alignedText } from "../simulator/output/comparison.js";

export interface Figure {
  readonly name: string;
  readonly value: number;
  readonly format: (value: number) => string;
}

export const ratio = (value: number): string => value.toFixed(3);
export const percent = (fraction: number): string => `${(100 * fraction).toFixed(2)}%`;
export const whole = (value: number): string => value.toFixed(0);
export const seconds = (value: number): string => `${value.toFixed(value < 10 ? 2 : 0)} s`;

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((total, value) => total + Math.log(value), 0) / values.length);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

export function printTable(rows: readonly (readonly string[])[]): void {
  console.log(`${alignedText(rows)}\n`);
}

export function printFigures(figures: readonly Figure[]): void {
  printTable([["figure", "measured"], ...figures.map(({ name, value, format }) => [name, format(value)])]);
}
