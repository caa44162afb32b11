import type { Scenario } from "../scenario/scenario.js";
import type { World } from "../world/world.js";

/** What a strategy may know of a scenario: nothing of its tasks or events. */
export type StrategySetup = Pick<Scenario, "pools" | "view" | "settings">;

/** A control loop that is running in a world. */
export interface Controller {
  readonly intervalMs: number;
  /** With no tasks and no workers its steps repeat after this long, so the runner may skip whole periods. */
  readonly periodMs: number;
  step(): void | Promise<void>;
  /** Its own account of why a pool has no more workers, if it keeps one. */
  explain?(pool: string): string | undefined;
}

export interface Strategy {
  readonly name: string;
  start(world: World, setup: StrategySetup): Controller;
}
