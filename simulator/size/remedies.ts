import { exactDuration } from "../../src/model/units.js";
import { drawWorkload } from "../scenario/draw.js";
import type { ScenarioPool } from "../scenario/scenario.js";
import { withPoolKey } from "../scenario/what-if.js";
import { isAboutWaits, isMet, type Requirement } from "./requirements.js";
import { fewest, grow } from "./search.js";
import { type Question, type Trial, Trials } from "./trials.js";

const SPARES = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 50, 64, 80, 100, 128, 160, 200, 256];
const STARTUP_FRACTIONS = [1 / 2, 1 / 4, 1 / 10, 0];

/** A change of the pools under which some number of nodes would do. */
export interface Remedy {
  /** As `--what-if` takes it. */
  readonly whatIf: string;
  readonly nodes: number;
}

/** A key of `worker.yml`, and the value that it would give a pool. Without one, the pool stays as it is. */
type Change = readonly [key: string, valueFor: (pool: ScenarioPool) => string | undefined];

/** Tries each kind of change on the pools that miss a requirement, and keeps the mildest of each that works. */
export async function findRemedies(question: Question, failed: Trial): Promise<Remedy[]> {
  const missed = question.requirements.filter((one, index) => !isMet(one, failed.values[index] ?? 0));
  const withTasks = new Set(drawWorkload(question.file, question.seed).pool);
  const pools = question.file.pools.filter(
    ({ name }, index) => withTasks.has(index) && missed.some(({ pool }) => (pool ?? name) === name),
  );
  const remedies: Remedy[] = [];
  for (const changes of kindsOfChange(missed)) {
    const attempts = changes.flatMap((change) => attempt(question, pools, change));
    const works = async ({ trials }: Attempt): Promise<boolean> => (await grow(trials, failed.nodes)).met;
    // If the strongest change of a kind does not help, the milder ones need no run.
    const strongest = attempts.at(-1);
    if (!strongest || !(await works(strongest))) continue;
    let [tooMild, enough] = [-1, attempts.length - 1];
    while (enough - tooMild > 1) {
      const middle = Math.floor((tooMild + enough) / 2);
      if (await works(attempts[middle] as Attempt)) enough = middle;
      else tooMild = middle;
    }
    const { whatIf, trials } = attempts[enough] as Attempt;
    remedies.push({ whatIf, nodes: await fewest(trials, (await grow(trials, failed.nodes)).nodes) });
  }
  return remedies;
}

/** Each kind runs from its mildest change to its strongest. */
function kindsOfChange(missed: readonly Requirement[]): Change[][] {
  const waits = missed.filter(isAboutWaits);
  const tighterTarget = (fraction: number): Change => [
    "maxWait",
    ({ name, maxWaitMs = Infinity }) => {
      const limits = waits.filter(({ pool, figure }) => (pool ?? name) === name && figure !== "late");
      const targetMs = Math.round(fraction * Math.min(...limits.map(({ limit }) => 1000 * limit)));
      return targetMs > 0 && targetMs < maxWaitMs ? exactDuration(targetMs) : undefined;
    },
  ];
  const moreSpare = (count: number): Change => ["spare", ({ spare = 0 }) => (count > spare ? `${count}` : undefined)];
  const fasterStartup = (fraction: number): Change => [
    "startup",
    ({ startupMs }) => (startupMs > 0 ? exactDuration(Math.round(startupMs * fraction)) : undefined),
  ];
  return [
    [["max", ({ max }) => (Number.isFinite(max) ? "unlimited" : undefined)]],
    [1, 0.5].map(tighterTarget),
    waits.length > 0 ? SPARES.map(moreSpare) : [],
    STARTUP_FRACTIONS.map(fasterStartup),
  ];
}

interface Attempt {
  readonly whatIf: string;
  readonly trials: Trials;
}

function attempt(question: Question, pools: readonly ScenarioPool[], [key, valueFor]: Change): Attempt[] {
  let { file } = question;
  const assignments: string[] = [];
  for (const pool of pools) {
    const value = valueFor(pool);
    if (value === undefined) continue;
    file = withPoolKey(file, pool.name, key, value);
    assignments.push(`pools.${pool.name}.${key}=${value}`);
  }
  return assignments.length > 0 ? [{ whatIf: assignments.join(","), trials: new Trials({ ...question, file }) }] : [];
}
