import { isDeepStrictEqual } from "node:util";
import { drawWorkload } from "../scenario/draw.js";
import { findLateTask, type LateTask } from "./late-task.js";
import { findRemedies, type Remedy } from "./remedies.js";
import { fewest, grow, NEIGHBOURS, narrow } from "./search.js";
import { type Question, type Trial, Trials } from "./trials.js";

const OTHER_SEEDS = 3;

export interface Answer {
  /** The fewest that meet the requirements on every seed tried; unset if no number does. */
  readonly nodes: number | undefined;
  /** The fewest on the question's own seed. */
  readonly nodesOnOwnSeed: number | undefined;
  /** On the own seed: the sizes around the answer or, without one, the largest that was of any use. */
  readonly table: readonly Trial[];
  /** The answer on other seeds. None if nothing in the scenario is random. */
  readonly checks: readonly Trial[];
  readonly remedies: readonly Remedy[];
  /** Set where the load itself rules out an answer, so that nothing is searched for. */
  readonly lateTask?: LateTask | undefined;
}

export async function size(question: Question): Promise<Answer> {
  const trials = new Trials(question);
  const unanswered = async (last: Trial, nodesOnOwnSeed?: number): Promise<Answer> => {
    const lateTask = findLateTask(question, last.seed);
    const remedies = lateTask ? [] : await findRemedies({ ...question, seed: last.seed }, last);
    return { nodes: undefined, nodesOnOwnSeed, table: [last], checks: [], remedies, lateTask };
  };
  const present = question.group.members.length;
  if (findLateTask(question, question.seed)) return unanswered(await trials.run(present));
  const enough = await grow(trials, present);
  if (!enough.met) return unanswered(enough);
  const nodesOnOwnSeed = await fewest(trials, enough.nodes);

  const seeds = isRandom(question) ? Array.from({ length: OTHER_SEEDS }, (_, index) => question.seed + index + 1) : [];
  let nodes = nodesOnOwnSeed;
  for (let missed = await firstMiss(trials, nodes, seeds); missed; missed = await firstMiss(trials, nodes, seeds)) {
    const last = await grow(trials, nodes + 1, missed.seed);
    if (!last.met) return unanswered(last, nodesOnOwnSeed);
    nodes = await narrow(trials, nodes, last.nodes, missed.seed);
  }
  const table: Trial[] = [];
  for (let count = Math.max(Math.min(1, nodes), nodes - NEIGHBOURS); count <= nodes + NEIGHBOURS; count++) {
    table.push(await trials.run(count));
  }
  const checks = await Promise.all(seeds.map((seed) => trials.run(nodes, seed)));
  return { nodes, nodesOnOwnSeed, table, checks, remedies: [] };
}

async function firstMiss(trials: Trials, nodes: number, seeds: readonly number[]): Promise<Trial | undefined> {
  for (const seed of [trials.question.seed, ...seeds]) {
    const trial = await trials.run(nodes, seed);
    if (!trial.met) return trial;
  }
  return undefined;
}

function isRandom({ file, seed }: Question): boolean {
  const hasRandomFaults = file.crashes.length > 0 || file.pools.some(({ batch }) => batch?.stragglers);
  return hasRandomFaults || !isDeepStrictEqual(drawWorkload(file, seed), drawWorkload(file, seed + 1));
}
