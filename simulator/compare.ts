import { makespanBound } from "./bound/bound.js";
import { type LoggedEvent, logEvents } from "./event-log.js";
import type { Result } from "./output/comparison.js";
import { Progress } from "./output/progress.js";
import type { Timeline } from "./report/data.js";
import { TimelineRecorder } from "./report/timeline.js";
import { runScenario } from "./run.js";
import type { Scenario } from "./scenario/scenario.js";
import type { Strategy } from "./strategies/strategy.js";
import { StuckError } from "./stuck-error.js";

export interface Variant {
  readonly scenario: Scenario;
  readonly whatIf?: string | undefined;
}

export interface CompareOptions {
  readonly bound?: boolean | undefined;
  readonly timeline?: boolean | undefined;
  readonly onEvent?: ((event: LoggedEvent) => void) | undefined;
}

export interface Comparison {
  readonly results: readonly (Result & Variant & { readonly timeline?: Timeline | undefined })[];
  /** Why each of the other runs could never finish. */
  readonly stuck: readonly string[];
}

/** Runs each strategy on each variant. One that cannot finish does not stop the rest. */
export async function compare(
  strategies: readonly Strategy[],
  variants: readonly Variant[],
  options: CompareOptions,
): Promise<Comparison> {
  const { onEvent } = options;
  const runs = strategies.flatMap((strategy) => variants.map((variant) => ({ strategy, ...variant })));
  const progress = new Progress(runs.length);
  const finished = [];
  const stuck: string[] = [];
  for (const [index, { strategy, scenario, whatIf }] of runs.entries()) {
    let recorder: TimelineRecorder | undefined;
    try {
      const figures = await runScenario(scenario, strategy, {
        observe(world) {
          if (options.timeline) recorder = new TimelineRecorder(world);
          if (onEvent) logEvents(world, onEvent);
        },
        onStep: (world) => progress.update(index + world.finished / scenario.workload.count, strategy.name),
      });
      finished.push({ scenario, figures, whatIf, timeline: recorder?.finish() });
    } catch (error) {
      if (!(error instanceof StuckError)) throw error;
      stuck.push(whatIf === undefined ? error.message : `if ${whatIf}, ${error.message}`);
    }
  }
  progress.stop();
  const bounds = new Map<Scenario, Result["bound"]>();
  for (const { scenario } of options.bound ? finished : []) {
    if (!bounds.has(scenario)) bounds.set(scenario, await makespanBound(scenario));
  }
  return { results: finished.map((result) => ({ ...result, bound: bounds.get(result.scenario) })), stuck };
}
