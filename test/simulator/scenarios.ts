import { join } from "node:path";
import { stringify } from "yaml";
import { type LoggedEvent, logEvents } from "../../simulator/event-log.js";
import { runScenario } from "../../simulator/run.js";
import { type DrawOptions, loadScenario } from "../../simulator/scenario/draw.js";
import type { Scenario } from "../../simulator/scenario/scenario.js";
import { strategiesNamed } from "../../simulator/strategies/catalog.js";
import { tempFolder } from "../support/files.js";

/** One node with room for eight workers of pool `a` or `b`, which take 10 s to start. */
export const SMALL = {
  nodes: [{ name: "n", cpu: 16, memory: "64GB" }],
  pools: { a: { cpu: 2, memory: "4GB", startup: "10s" }, b: { cpu: 2, memory: "4GB", startup: "10s" } },
  load: [{ pool: "a", tasks: 10, duration: "20s" }],
};

/** Writes `SMALL` but for `fields`, or a text as it is, and gives the file. */
export function scenarioFile(fields: object | string = {}, files: Record<string, string | Buffer> = {}) {
  const text = typeof fields === "string" ? fields : stringify({ ...SMALL, ...fields });
  return join(tempFolder({ "scenario.yml": text, ...files }), "scenario.yml");
}

export function scenarioOf(
  fields: object | string = {},
  files: Record<string, string | Buffer> = {},
  draw?: DrawOptions,
) {
  return loadScenario(scenarioFile(fields, files), draw);
}

/** Each task as `[arrival in s, pool, duration in s]`, in the order of the load's rows. */
export function tasksOf({ workload: { pool, arrivalMs, durationMs }, pools }: Scenario) {
  return Array.from(
    pool,
    (index, task) => [arrivalMs[task] / 1000, pools[index].name, durationMs[task] / 1000] as const,
  );
}

export async function simulate(scenario: Scenario, strategy = "poolwright", everyStep = false) {
  const events: LoggedEvent[] = [];
  const figures = await runScenario(scenario, strategiesNamed(strategy)[0], {
    everyStep,
    observe: (world) => logEvents(world, (event) => events.push(event)),
  });
  /** The pool's workers that have been placed and not told to stop, after all that happened at `t`. */
  const liveAt = (t: number, pool = "a") => {
    const live = new Set<string>();
    for (const event of events.filter((one) => one.t <= t)) {
      if (event.type === "worker-placed" && event.pool === pool) live.add(event.worker);
      if (event.type === "worker-pilled" || event.type === "worker-exited") live.delete(event.worker);
    }
    return live.size;
  };
  return { figures, events, liveAt };
}
