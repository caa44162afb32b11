import { isMet } from "./requirements.js";
import type { Trial, Trials } from "./trials.js";

/** A run with fewer nodes can be a little better by luck, so the search looks this far below its answer. */
export const NEIGHBOURS = 2;

/** A missed figure that falls by less than this share has not been helped by the added nodes. */
const LEAST_GAIN = 0.05;

/** Doubles the group until the seed's run meets the requirements, or more nodes are of no use. Gives the last useful run. */
export async function grow(trials: Trials, from: number, seed?: number): Promise<Trial> {
  const { maxNodes, requirements } = trials.question;
  const isBetter = (next: Trial, last: Trial): boolean =>
    requirements.some((requirement, index) => {
      const [before = Infinity, after = Infinity] = [last.values[index], next.values[index]];
      return !isMet(requirement, before) && after < before * (1 - LEAST_GAIN);
    });
  let trial = await trials.run(Math.min(maxNodes, Math.max(1, from)), seed);
  while (!trial.met && trial.nodes < maxNodes) {
    const next = await trials.run(Math.min(maxNodes, 2 * trial.nodes), seed);
    // An empty node alone proves nothing: a team's max grows with the cluster.
    if (trial.hadNodeToSpare && !next.met && !isBetter(next, trial)) break;
    trial = next;
  }
  return trial;
}

/** The fewest nodes above `tooFew` that meet the requirements, given that `enough` do. */
export async function narrow(trials: Trials, tooFew: number, enough: number, seed?: number): Promise<number> {
  if (enough - tooFew <= 1) return enough;
  const middle = Math.ceil((tooFew + enough) / 2);
  const { met } = await trials.run(middle, seed);
  return met ? narrow(trials, tooFew, middle, seed) : narrow(trials, middle, enough, seed);
}

/** The fewest nodes on the question's own seed, given that `enough` do. */
export async function fewest(trials: Trials, enough: number): Promise<number> {
  const found = await narrow(trials, -1, enough);
  const below = found - NEIGHBOURS;
  return below >= 0 && (await trials.run(below)).met ? fewest(trials, below) : found;
}
