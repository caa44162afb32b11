import { FigureCollector, type Figures } from "./figures.js";
import type { Scenario } from "./scenario/scenario.js";
import type { Controller, Strategy } from "./strategies/strategy.js";
import { Watchdog } from "./watchdog.js";
import { createWorld } from "./world/create-world.js";
import type { World } from "./world/world.js";

/** Longer than any strategy remembers a load, other than through `scaling.observe-window`. */
const SETTLED_AFTER_MS = 30 * 60_000;

export interface RunOptions {
  /** Called with the new world before anything has happened, to set watchers and timers. */
  readonly observe?: ((world: World) => void) | undefined;
  /** Called after each step of the strategy. */
  readonly onStep?: ((world: World) => void) | undefined;
  /** Steps through stretches with no tasks and no workers too, which gives the same figures more slowly. */
  readonly everyStep?: boolean | undefined;
}

/** Runs until the last task has finished. Rejects with a `StuckError` if that would never be. */
export async function runScenario(scenario: Scenario, strategy: Strategy, options: RunOptions = {}): Promise<Figures> {
  const { pools, view, settings } = scenario;
  const world = createWorld(scenario);
  const collector = new FigureCollector(world, scenario.workload);
  const watchdog = new Watchdog(world, scenario);
  options.observe?.(world);
  const controller = strategy.start(world, { pools, view, settings });
  let activeAtMs = 0;
  let finished = 0;
  for (let atMs = 0; ; atMs += controller.intervalMs) {
    world.advanceTo(atMs);
    if (world.done) return collector.figures(strategy.name);
    await controller.step();
    watchdog.check(strategy.name, controller);
    options.onStep?.(world);
    if (world.outstanding > 0 || world.workers.size > 0 || world.finished > finished) activeAtMs = atMs;
    else if (!options.everyStep && atMs - activeAtMs > SETTLED_AFTER_MS + settings.observeWindowMs) {
      atMs += skippableMs(world, scenario, controller);
    }
    finished = world.finished;
  }
}

/** A strategy's steps repeat by periods, so only whole ones are skipped. The last three run, to refresh its readings. */
function skippableMs(world: World, { events }: Scenario, { periodMs }: Controller): number {
  const nextEventMs = events.find((event) => event.atMs > world.nowMs)?.atMs ?? Number.POSITIVE_INFINITY;
  const quietMs = Math.min(world.nextArrivalMs, nextEventMs) - world.nowMs;
  return Math.max(0, Math.floor(quietMs / periodMs) - 3) * periodMs;
}
