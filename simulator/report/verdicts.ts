import type { Figures } from "../figures.js";
import { formatSeconds, formatShare, labelOf, lateShare, type Result } from "../output/comparison.js";
import type { Verdict } from "./data.js";

/** Runs that differ by less than this share are level: another seed could swap them. */
const LEVEL_WITHIN = 0.005;

const JUDGED: readonly [
  figure: string,
  read: (figures: Figures) => number | undefined,
  format: typeof formatSeconds,
][] = [
  ["Makespan", ({ makespan }) => makespan, formatSeconds],
  ["Mean wait", ({ meanWait }) => meanWait, formatSeconds],
  ["p99 wait", ({ p99Wait }) => p99Wait, formatSeconds],
  ["Late tasks", lateShare, formatShare],
  ["Longest stall", ({ longestStall }) => longestStall, formatSeconds],
];

/** For each main figure, the run that did best, and how far the next and Poolwright are behind it. */
export function verdicts(results: readonly Result[]): Verdict[] {
  return JUDGED.flatMap(([figure, read, format]) => {
    const ranked = results
      .flatMap((result) => {
        const value = read(result.figures);
        return value === undefined ? [] : { label: labelOf(result), value, bound: result.bound };
      })
      .sort((a, b) => a.value - b.value);
    const [first] = ranked;
    if (!first) return [];
    const level = ranked.filter(({ value }) => value <= first.value * (1 + LEVEL_WITHIN));
    const [next, ...rest] = ranked.slice(level.length);
    const behind = [...(next ? [next] : []), ...rest.filter(({ label }) => label === "poolwright")];
    const margins = behind.map(({ label, value }) => {
      const less = 100 * (1 - first.value / value);
      return `${less.toFixed(less < 9.95 ? 1 : 0)}% less than ${label} (${format(value)})`;
    });
    if (figure === "Makespan" && first.bound && first.value >= first.bound.makespan) {
      margins.push(`${(100 * (first.value / first.bound.makespan - 1)).toFixed(1)}% above its lower bound`);
    }
    const best = next || level.length === 1 ? level.map(({ label }) => label).join(" · ") : "all runs are level";
    return { figure, value: format(first.value), best, margins };
  });
}
