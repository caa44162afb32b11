import { join } from "node:path";
import { onTestFinished } from "vitest";
import { simulatedParts } from "../../simulator/ports/parts.js";
import { runScenario } from "../../simulator/run.js";
import { loadScenario } from "../../simulator/scenario/draw.js";
import type { Scenario } from "../../simulator/scenario/scenario.js";
import { type JournalReader, queryJournal } from "../../src/journal/query.js";
import type { QueueFigures, Queues } from "../../src/ports/queues.js";
import type { Scaler, ScalerEvent } from "../../src/scaler/api.js";
import { createScaler } from "../../src/scaler/scaler.js";
import { Monitor } from "../../src/server/monitor.js";
import { tempFolder } from "../support/files.js";

export function scenarioFrom(content: string | object, draw = {}) {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  return loadScenario(join(tempFolder({ "scenario.yml": text }), "scenario.yml"), draw);
}

/** Long tasks hold the only node when a second pool arrives. */
export const FORCED_KILL = {
  nodes: [{ name: "n", cpu: 4, memory: "8GB" }],
  pools: { slow: { cpu: 1, memory: "1GB" }, quick: { cpu: 2, memory: "1GB" } },
  load: [
    { pool: "slow", tasks: 4, duration: "5m" },
    { pool: "quick", at: "30s", tasks: 5, duration: "5s" },
  ],
};

interface Options {
  /** Laid over every reading, to hide what a queue does not tell. */
  hide?: Partial<QueueFigures>;
  stateDir?: string;
  /** The wall time at which the run begins. */
  startMs?: number;
}

/** Runs the shipped scaler on a scenario, with a monitor wired as in the daemon. */
export async function monitoredRun(scenario: Scenario, { hide, stateDir, startMs = 1_700_000_000_000 }: Options = {}) {
  const events: ScalerEvent[] = [];
  const monitor = new Monitor({
    stateDir,
    settings: () => scenario.settings,
    warn(message) {
      throw new Error(message);
    },
  });
  onTestFinished(() => monitor.close());
  let scaler: Scaler;
  let goOn: () => Promise<void>;
  const figures = await runScenario(scenario, {
    name: "monitored",
    start(world, setup) {
      const parts = simulatedParts(world, setup);
      const { intervalMs } = setup.settings;
      const queues: Queues = Object.create(parts.queues);
      queues.read = async (pools) =>
        new Map(Array.from(await parts.queues.read(pools), ([name, reading]) => [name, { ...reading, ...hide }]));
      const clock = { ...parts.clock, nowMs: () => startMs + world.nowMs };
      const onEvent = (event: ScalerEvent) => {
        events.push(event);
        monitor.observe(event, scaler);
      };
      scaler = createScaler({ ...parts, queues, clock, onEvent });
      goOn = () => {
        world.advanceTo(world.nowMs + intervalMs);
        return scaler.iterate();
      };
      return { intervalMs, periodMs: intervalMs, step: () => scaler.iterate() };
    },
  });
  // A daemon outlives the last task, and a lagging queue shows the end late.
  for (let step = 0; step < 5; step++) await goOn();
  const read: JournalReader = async (query) => queryJournal(monitor.journal, query);
  return { figures, monitor, scaler, events, read };
}
