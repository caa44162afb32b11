import type { Properties } from "./trial.js";

/** A change must bring this much to be worth a line in the settings. */
const LEAST_STEP = 0.01;
const ROUNDS = 2;

/** `direct` and an unlimited kill budget are never proposed: whether tasks may be cut short is not a matter of speed. */
const CHOICES: Readonly<Record<string, readonly string[]>> = {
  "scaling.interval": ["2s", "5s", "15s"],
  "scaling.scale-after": ["15s", "30s", "60s", "120s", "300s"],
  "scaling.observe-window": ["30s", "60s", "180s", "300s", "900s"],
  "scaling.force-kill-after": ["30s", "120s", "600s", "never"],
  "scaling.force-kill-budget": ["0.1%", "0.5%", "1%"],
  "scaling.grow-early": ["true", "false"],
  "scaling.goal": ["finish-together", "shortest-wait"],
  "scaling.supervisor": ["smart"],
};

export const SEARCHED_KEYS = Object.keys(CHOICES);

/** About how many settings a search judges, for its progress bar. */
export const EXPECTED_CANDIDATES = ROUNDS * Object.values(CHOICES).flat().length;

/** Lower is better; `Infinity` rules the settings out. It is asked again for the same settings, so it should remember. */
export type Cost = (settings: Properties) => Promise<number>;

/** Descends one key at a time from the better of `present` and `defaults`, then undoes each change that hardly counts. */
export async function search(present: Properties, defaults: Properties, cost: Cost): Promise<Properties> {
  const beats = async (one: Properties, other: Properties): Promise<boolean> => {
    const [oneCost, otherCost] = await Promise.all([cost(one), cost(other)]);
    return oneCost < otherCost * (1 - LEAST_STEP);
  };
  let best = (await beats(defaults, present)) ? defaults : present;
  for (let round = 0, from: Properties | undefined; round < ROUNDS && best !== from; round++) {
    from = best;
    for (const change of await promisingChanges(from, cost)) {
      if (await beats({ ...best, ...change }, best)) best = { ...best, ...change };
    }
  }
  const found = best;
  for (const key of SEARCHED_KEYS) {
    const undone = { ...best, [key]: present[key] as string };
    if (!(await beats(found, undone))) best = undone;
  }
  return best;
}

/** The single changes that lower the cost, best first. They are all judged at once, which keeps every core busy. */
async function promisingChanges(from: Properties, cost: Cost): Promise<Properties[]> {
  const changes = Object.entries(CHOICES).flatMap(([key, values]) => values.map((value) => ({ [key]: value })));
  const judged = await Promise.all(
    changes.map(async (change) => ({ change, cost: await cost({ ...from, ...change }) })),
  );
  const before = await cost(from);
  return judged
    .filter((one) => one.cost < before)
    .sort((a, b) => a.cost - b.cost)
    .map(({ change }) => change);
}
