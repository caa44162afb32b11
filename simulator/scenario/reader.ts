import { existsSync } from "node:fs";
import { unknownName } from "../../src/config/parsing/nearest.js";
import { type Located, readYamlFile } from "../../src/config/parsing/yaml-file.js";
import { loadSettings, type Settings, withOverrides } from "../../src/config/settings/settings.js";
import { InputError } from "../../src/model/problems.js";
import type { Path } from "../../src/model/validation.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import { JobPools } from "../traces/job-pools.js";
import { howToRunTrace, looksLikeTrace } from "../traces/starter-scenario.js";
import { MAX_TASKS, TOO_MANY_TASKS } from "./limits.js";
import { type Load, readLoad, tracePath } from "./load-rows.js";
import { locateScenario } from "./locate.js";
import { exampleNodes, readCluster } from "./nodes.js";
import { scenarioPool } from "./pools.js";
import { allNodes, type Scenario, type ScenarioNode } from "./scenario.js";
import { type ScenarioFields, scenarioSchema } from "./schema.js";

/** A scenario and its traces as read from disk, before a seed has drawn its tasks. */
export interface ScenarioFile extends Omit<Scenario, "seed" | "workload" | "settings"> {
  readonly description: string | undefined;
  /** The scenario file and its traces. */
  readonly inputs: readonly string[];
  /** One node for each row of `nodes`. */
  readonly examples: readonly ScenarioNode[];
  readonly loads: readonly Load[];
  readonly settings: Settings;
  readonly where: Located<unknown>["where"];
}

/** Reads a file, a folder with a `scenario.yml`, or a shipped scenario by name. Throws an `InputError`. */
export function readScenario(given: string): ScenarioFile {
  const { file, name } = locateScenario(given);
  const located = readFields(file);
  const { value, where } = located;
  const cluster = readCluster(located);
  const declared = Array.from(value.pools ?? [], ([pool, fields]) => scenarioPool(pool, fields));
  const jobPools = new JobPools(declared, allNodes(cluster));
  const names = declared.map((pool) => pool.name);
  const namedPools = declared.map((pool) => ({ name: pool.name, queues: queuesOf(pool) }));
  const settings = readSettings(located);
  checkPoolNames(located, names);
  let expectedTasks = 0;
  const loads = value.load.map((row, index) => {
    const load = readLoad(row, {
      scenarioFile: file,
      pools: namedPools,
      jobPools,
      where: () => where(["load", index]),
    });
    expectedTasks += load.expectedTasks;
    if (expectedTasks > MAX_TASKS) throw new InputError(`${where(["load", index])}: the load ${TOO_MANY_TASKS}`);
    return load;
  });
  return {
    ...cluster,
    name,
    description: value.description,
    pools: [...declared, ...jobPools.pools],
    inputs: [file, ...value.load.flatMap(({ trace }) => (trace === undefined ? [] : tracePath(trace, file)))],
    examples: exampleNodes(located),
    loads,
    databases: value.databases ?? [],
    crashes: (value.crashes ?? []).map(({ pool, meanLife, from = 0, until = Number.POSITIVE_INFINITY }) => ({
      pool,
      meanLifeMs: meanLife,
      fromMs: from,
      untilMs: until,
    })),
    view: value.view ?? "embedded",
    settings,
    notes: [...(value.notes ?? []), ...loads.flatMap((load) => load.trace?.notes ?? []), ...jobPools.notes],
    where,
  };
}

function readFields(file: string): Located<ScenarioFields> {
  try {
    return readYamlFile(file, scenarioSchema);
  } catch (error) {
    const isTrace = error instanceof InputError && looksLikeTrace(file) && existsSync(file);
    throw isTrace ? new InputError(howToRunTrace(file)) : error;
  }
}

function readSettings({ value: { settings = {} }, where }: Located<ScenarioFields>): Settings {
  try {
    return withOverrides(loadSettings(), settings, "settings");
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // The settings are judged together, so each message is led back to its line by the key that it names.
    const lines = error.message.split("\n").map((line) => {
      const key = Object.keys(settings).find((name) => line.includes(name));
      const place = where(key === undefined ? ["settings"] : ["settings", key]);
      return `${place.slice(0, place.lastIndexOf(": settings"))}: ${line}`;
    });
    throw new InputError(lines.join("\n"));
  }
}

function checkPoolNames({ value, where }: Located<ScenarioFields>, names: readonly string[]): void {
  const check = (pool: string | undefined, ...path: Path): void => {
    if (pool !== undefined && !names.includes(pool))
      throw new InputError(`${where(path)}: ${unknownName("pool", pool, names)}`);
  };
  for (const [index, row] of value.load.entries()) check(row.pool, "load", index, "pool");
  for (const [index, event] of (value.events ?? []).entries())
    check(event.crash?.pool, "events", index, "crash", "pool");
  for (const [index, period] of (value.crashes ?? []).entries()) check(period.pool, "crashes", index, "pool");
  const clients = new Set<string>();
  for (const [index, database] of (value.databases ?? []).entries()) {
    for (const pool of database.pools) {
      check(pool, "databases", index, "pools");
      if (clients.has(pool))
        throw new InputError(`${where(["databases", index, "pools"])}: pool ${pool} already uses a database`);
      clients.add(pool);
    }
  }
}
