import type { Trial, Trials } from "./trials.js";

/** A run with fewer nodes can be a little better by luck, so the search looks this far below its answer. */
export const NEIGHBOURS = 2;

/** Doubles the group until the seed's run meets the requirements, or more nodes are of no use. Gives the last run. */
export async function grow(trials: Trials, from: number, seed?: number): Promise<Trial> {
  const { maxNodes } = trials.question;
  let trial = await trials.run(Math.min(maxNodes, Math.max(1, from)), seed);
  while (!trial.met && !trial.hadNodeToSpare && trial.nodes < maxNodes) {
    trial = await trials.run(Math.min(maxNodes, 2 * trial.nodes), seed);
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
