import { loadSettings } from "../../src/config/settings/settings.js";
import type { ScalerSettings } from "../../src/scaler/settings.js";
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
  /** The scenario's own settings are the defaults, whatever its goal. */
  readonly atDefaults: boolean;
  readonly runs: number;
}

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

const measure = (objective: Objective, score: Score): number =>
  objective === "makespan" ? score.makespan : score.meanWait;

function searchedProperties(settings: ScalerSettings): Properties {
  return Object.fromEntries(Object.entries(scalingProperties(settings)).filter(([key]) => SEARCHED_KEYS.includes(key)));
}

/** Runs a scenario with other settings, each trial once. */
class Trials {
  readonly present: Properties;
  readonly searchSeeds: readonly number[];
  readonly checkSeeds: readonly number[];
  readonly #ownSeed: number;
  readonly #runTrial: RunTrial;
  readonly #known = new Map<string, Promise<Score | null>>();

  constructor({ settings, seed }: Scenario, runTrial: RunTrial) {
    const seeds = Array.from({ length: SEARCH_SEEDS + CHECK_SEEDS }, (_, index) => seed + index);
    this.present = searchedProperties(settings);
    this.searchSeeds = seeds.slice(0, SEARCH_SEEDS);
    this.checkSeeds = seeds.slice(SEARCH_SEEDS);
    this.#ownSeed = seed;
    this.#runTrial = runTrial;
  }

  get count(): number {
    return this.#known.size;
  }

  changesTo(settings: Properties): Properties {
    return Object.fromEntries(Object.entries(settings).filter(([key, value]) => value !== this.present[key]));
  }

  /** Empty if any of the runs can never finish. */
  async run(settings: Properties, seeds = this.searchSeeds): Promise<Score[]> {
    const scores = await Promise.all(
      seeds.map((seed) => {
        const trial = { settings: this.changesTo(settings), seed, jittered: seed !== this.#ownSeed };
        const key = JSON.stringify(trial);
        if (!this.#known.has(key)) this.#known.set(key, this.#runTrial(trial));
        return this.#known.get(key);
      }),
    );
    return scores.every((score) => score != null) ? scores : [];
  }

  async checkedGain(settings: Properties, objective: Objective): Promise<number> {
    const figures = async (some: Properties): Promise<number[]> =>
      (await this.run(some, this.checkSeeds)).map((score) => measure(objective, score));
    const [before, after] = await Promise.all([figures(this.present), figures(settings)]);
    return before.length > 0 && after.length > 0 ? provenGain(before, after) : 0;
  }
}

/** Rejects if the scenario cannot finish as it is. */
export async function tune(scenario: Scenario, runTrial: RunTrial, wanted?: Objective): Promise<Tuning> {
  const trials = new Trials(scenario, runTrial);
  const { present, checkSeeds: seeds } = trials;
  const defaults = searchedProperties({ ...loadSettings().scaler, goal: scenario.settings.goal });
  const [asItIs, withDefaults] = await Promise.all([trials.run(present), trials.run(defaults)]);
  const [before] = asItIs;
  if (!before) throw new Error("this scenario does not finish with its own settings; poolwright simulate says why");

  const main = wanted ?? naturalObjective(scenario, before);
  const acceptable = sideEffectLimit([...asItIs, ...withDefaults]);
  const best = await search(present, defaults, async (settings) => {
    const scores = await trials.run(settings);
    return scores.length > 0 && scores.every(acceptable) ? mean(scores.map((score) => measure(main, score))) : Infinity;
  });
  // Poor settings may harm only the figure that was not searched for. The defaults then mend that.
  const others = wanted ? [] : OBJECTIVES.filter((objective) => objective !== main);
  const proposals = [
    { objective: main, settings: best },
    ...others.map((objective) => ({ objective, settings: defaults })),
  ];
  const atDefaults = Object.keys(trials.changesTo(defaults)).length === 0;
  for (const { objective, settings } of proposals) {
    const [after] = await trials.run(settings);
    if (!after || measure(objective, after) >= measure(objective, before)) continue;
    if (measure(main, after) > measure(main, before) * (1 + LEAST_GAIN.share)) continue;
    const gain = await trials.checkedGain(settings, objective);
    if (gain > 0)
      return {
        objective,
        changes: trials.changesTo(settings),
        gain,
        seeds,
        before,
        after,
        atDefaults,
        runs: trials.count,
      };
  }
  return { objective: main, changes: {}, gain: 0, seeds, before, after: before, atDefaults, runs: trials.count };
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
