import { existsSync } from "node:fs";
import { resolve } from "node:path";

const inFolder = (folder: string, names: readonly string[]): string[] => names.map((name) => `${folder}/${name}`);

export const BATCHES = [
  ...inFolder("scenarios", ["one-pool", "late-pool", "mixed-shapes", "big-worker", "long-tasks", "five-pools"]),
  "traces/workflow-batch",
];
/** Mixed clusters of 40 to 260 nodes. */
export const FLEETS = inFolder("fleets", ["gpus-40", "gpus-200", "labels-100", "memory-120", "pools-30", "shapes-260"]);
export const TWIN_STREAMS = "scenarios/twin-streams";
export const TRACES = inFolder("traces", ["ci-builds", "grid-weeks", "hpc-days", "workflow-batch"]);
export const WAITS = inFolder("waits", ["day-and-flood", "bursts-and-flood", "three-tiers", "chat-and-flood"]);

const FOLDER = resolve(import.meta.dirname, "../../shared");

export const referencePath = (name: string): string => resolve(FOLDER, name, "scenario.yml");

/** The reference scenarios belong to others and lie beside the checkout. Says so when they do not. */
export function hasReferenceData(): boolean {
  const names = [...BATCHES, ...FLEETS, TWIN_STREAMS, ...TRACES, ...WAITS];
  const found = names.every((name) => existsSync(referencePath(name)));
  if (!found) console.log("Skipped what needs the reference scenarios, which are not part of the project.");
  return found;
}
