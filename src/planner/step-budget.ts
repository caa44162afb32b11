import { STEP_LIMITS } from "./tuning.js";

export type Stage = keyof typeof STEP_LIMITS;

/**
 * Bounds the work of one plan by a count, since a clock would make the planner impure. A step is about one look at one
 * node or worker. Each stage has steps of its own, so that a hopeless search in one cannot starve the next for ever.
 */
export class StepBudget {
  /** Some stage stopped early. The plan is then safe but partial, and the next one goes on from it. */
  ranOut = false;
  readonly #leftByStage: Record<Stage, number> = { ...STEP_LIMITS };
  #stage: Stage = "guarantees";
  #left: number = STEP_LIMITS.guarantees;

  /** Later steps count against this stage, which keeps what it had left. */
  enter(stage: Stage): void {
    this.#leftByStage[this.#stage] = this.#left;
    this.#stage = stage;
    this.#left = this.#leftByStage[stage];
  }

  spend(steps: number): void {
    this.#left -= steps;
  }

  /** To be asked only by a stage that has more to do. */
  mayGoOn(): boolean {
    if (this.#left <= 0) this.ranOut = true;
    return this.#left > 0;
  }
}
