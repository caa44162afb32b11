import { DEFAULT_SCALER_SETTINGS } from "../../src/scaler/settings.js";
import { scalingProperties } from "../scaling-properties.js";
import type { Scenario } from "../scenario/scenario.js";
import { EXPECTED_CANDIDATES, SEARCHED_KEYS, search } from "./search.js";
import type { Properties, RunTrial, Score } from "./trial.js";

export const OBJECTIVES = ["makespan", "mean-wait"] as const;
export type Objective = (typeof OBJECTIVES)[number];

const SEARCH_SEEDS = 2;
const CHECK_SEEDS = 5;
/** The least gain that is claimed, as a share and in seconds. */
const LEAST_GAIN = { share: 0.02, seconds: 1 };
/** Student's t for 95%, one-sided, with the four degrees of freedom of five seeds. */
const CONFIDENCE = 2.13;
/** A run that goes on for this share of its time after the last arrival is judged by its makespan. */
const BACKLOG_SHARE = 0.25;

export const EXPECTED_TRIALS = EXPECTED_CANDIDATES * SEARCH_SEEDS + 2 * CHECK_SEEDS;

export interface Tuning {
  readonly objective: Objective;
  /** Empty when nothing was found that holds on other seeds. */
  readonly changes: Properties;
  /** The share by which the objective falls on seeds that the search never saw; 0 without changes. */
  readonly gain: number;
  readonly seeds: readonly number[];
  /** On the scenario as it is, with its own seed. */
  readonly before: Score;
  readonly after: Score;
  /** The scenario's own settings are the defaults. */
  readonly atDefaults: boolean;
  readonly runs: number;
}

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Rejects if the scenario cannot finish as it is. */
export async function tune(scenario: Scenario, runTrial: RunTrial, wanted?: Objective): Promise<Tuning> {
  const searched = (all: Properties): Properties =>
    Object.fromEntries(SEARCHED_KEYS.map((key) => [key, all[key] ?? ""]));
  const present = searched(scalingProperties(scenario.settings));
  const defaults = searched(scalingProperties(DEFAULT_SCALER_SETTINGS));
  const changesTo = (settings: Properties): Properties =>
    Object.fromEntries(Object.entries(settings).filter(([key, value]) => value !== present[key]));

  const known = new Map<string, Promise<Score | null>>();
  const run = (settings: Properties, seed: number): Promise<Score | null> => {
    const trial = { settings: changesTo(settings), seed, disturbed: seed !== scenario.seed };
    const key = JSON.stringify(trial);
    const score = known.get(key) ?? runTrial(trial);
    known.set(key, score);
    return score;
  };
  const runAll = async (settings: Properties, seeds: readonly number[]): Promise<Score[] | null> => {
    const scores = await Promise.all(seeds.map((seed) => run(settings, seed)));
    return scores.every((score) => score !== null) ? scores : null;
  };
  const allSeeds = Array.from({ length: SEARCH_SEEDS + CHECK_SEEDS }, (_, index) => scenario.seed + index);
  const [searchSeeds, seeds] = [allSeeds.slice(0, SEARCH_SEEDS), allSeeds.slice(SEARCH_SEEDS)];

  const [asItIs, withDefaults] = await Promise.all([runAll(present, searchSeeds), runAll(defaults, searchSeeds)]);
  const before = asItIs?.[0];
  if (!before) throw new Error("this scenario does not finish with its own settings; poolwright simulate says why");
  const objective = wanted ?? naturalObjective(scenario, before);
  const measure = (score: Score): number => (objective === "makespan" ? score.makespan : score.meanWait);
  const acceptable = sideEffectLimit([...asItIs, ...(withDefaults ?? [])]);
  const best = await search(present, defaults, async (settings) => {
    const scores = await runAll(settings, searchSeeds);
    return scores?.every(acceptable) ? mean(scores.map(measure)) : Number.POSITIVE_INFINITY;
  });

  const changes = changesTo(best);
  const after = (await run(best, scenario.seed)) ?? before;
  const [old, tuned] =
    measure(after) < measure(before) ? await Promise.all([runAll(present, seeds), runAll(best, seeds)]) : [];
  const gain = old && tuned ? provenGain(old.map(measure), tuned.map(measure)) : 0;
  const atDefaults = Object.keys(changesTo(defaults)).length === 0;
  const common = { objective, gain, seeds, before, atDefaults, runs: known.size };
  return gain > 0 ? { ...common, changes, after } : { ...common, changes: {}, after: before };
}

/** A stream's makespan is set by its last arrival, so no setting could change it much. */
function naturalObjective({ settings, workload }: Scenario, { makespan }: Score): Objective {
  const lastArrivalS = workload.arrivalMs.reduce((last, atMs) => Math.max(last, atMs), 0) / 1000;
  const isBacklog = makespan - lastArrivalS >= BACKLOG_SHARE * makespan;
  return settings.goal === "finish-together" && isBacklog ? "makespan" : "mean-wait";
}

/** No gain may be bought with figures much worse than both the present settings and the defaults give. */
function sideEffectLimit(references: readonly Score[]): (score: Score) => boolean {
  const worst = (figure: keyof Score): number => Math.max(...references.map((score) => score[figure]));
  return ({ makespan, meanWait, starts, lostWork }) =>
    makespan <= worst("makespan") * 1.05 &&
    meanWait <= worst("meanWait") * 1.1 + 1 &&
    starts <= worst("starts") * 1.5 + 10 &&
    lostWork <= Math.max(worst("lostWork"), 0.01);
}

/** The mean gain over paired runs, or 0 if it is small or could be chance. */
export function provenGain(before: readonly number[], after: readonly number[]): number {
  const savings = before.map((seconds, index) => seconds - (after[index] ?? seconds));
  const saved = mean(savings);
  const standardError = Math.sqrt(mean(savings.map((one) => (one - saved) ** 2)) / (savings.length - 1));
  const least = Math.max(LEAST_GAIN.seconds, LEAST_GAIN.share * mean(before), CONFIDENCE * standardError);
  return saved >= least ? saved / mean(before) : 0;
}
