import { readFileSync } from "node:fs";
import type { LoadPool } from "./loads.js";

export interface Entry {
  readonly atMs: number;
  readonly event: "begun" | "done";
  readonly pool: string;
  readonly task: string;
  readonly pod: string;
}

/** As `simulate --json` names them. Times are seconds. */
export interface Figures {
  readonly makespan: number;
  readonly longestStall: number;
  readonly tasksKilled: number;
}

export const readJournal = (file: string): Entry[] =>
  readFileSync(file, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** The longest time in which the pool had tasks ready and none running. */
function longestStallMs(entries: readonly Entry[], publishedAtMs: number): number {
  const running = new Set<string>();
  let [longestMs, idleSinceMs] = [0, publishedAtMs];
  for (const { atMs, event, task } of entries) {
    if (running.size === 0) longestMs = Math.max(longestMs, atMs - idleSinceMs);
    if (event === "begun") running.add(task);
    else running.delete(task);
    idleSinceMs = atMs;
  }
  return longestMs;
}

export function figuresOf(entries: readonly Entry[], load: readonly LoadPool[], startedAtMs: number): Figures {
  const count = (kind: Entry["event"]) => entries.filter(({ event }) => event === kind).length;
  const entriesOf = (name: string) => entries.filter(({ pool }) => pool === name);
  const stallsMs = load.map(({ name, atS }) => longestStallMs(entriesOf(name), startedAtMs + atS * 1000));
  return {
    makespan: (entries.at(-1).atMs - startedAtMs) / 1000,
    longestStall: Math.max(...stallsMs) / 1000,
    tasksKilled: count("begun") - count("done"),
  };
}
