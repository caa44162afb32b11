import type { Figures } from "../figures.js";
import { Random } from "../random.js";
import { runScenario } from "../run.js";
import { drawScenario } from "../scenario/draw.js";
import type { ScenarioFile } from "../scenario/reader.js";
import type { Scenario } from "../scenario/scenario.js";
import { poolwright } from "../strategies/poolwright.js";
import { StuckError } from "../stuck-error.js";

/** The spread, as a share of the task's time, by which a jittered run changes it. */
const JITTER = 0.05;

/** Settings as a `.properties` file spells them. */
export type Properties = Readonly<Record<string, string>>;

export interface Trial {
  readonly settings: Properties;
  readonly seed: number;
  /** A trace is the same for every seed, so this varies its task times: luck with one timing is no gain. */
  readonly jittered: boolean;
}

export type Score = Pick<Figures, "makespan" | "meanWait" | "starts" | "lostWork">;

/** Gives `null` for a run that can never finish. */
export type RunTrial = (trial: Trial) => Promise<Score | null>;

export async function runTrial(file: ScenarioFile, { settings, seed, jittered }: Trial): Promise<Score | null> {
  const scenario = drawScenario(file, { seed, settings });
  try {
    const { makespan, meanWait, starts, lostWork } = await runScenario(
      jittered ? jitter(scenario) : scenario,
      poolwright,
    );
    return { makespan, meanWait, starts, lostWork };
  } catch (error) {
    if (error instanceof StuckError) return null;
    throw error;
  }
}

function jitter(scenario: Scenario): Scenario {
  const random = new Random(scenario.seed, "disturbance");
  const durationMs = scenario.workload.durationMs.map((ms) => ms && Math.ceil(random.logNormal(ms, JITTER)));
  return { ...scenario, workload: { ...scenario.workload, durationMs } };
}
