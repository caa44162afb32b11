import { unknownName } from "../../src/config/parsing/nearest.js";
import { InputError } from "../../src/model/problems.js";
import { drf } from "../peers/drf.js";
import { horizon } from "../peers/horizon.js";
import { keda, kedaTuned } from "../peers/keda.js";
import { nomadAutoscaler } from "../peers/nomad-autoscaler.js";
import { fixedSplit } from "../peers/static.js";
import { wms } from "../peers/wms.js";
import { poolwright } from "./poolwright.js";
import type { Strategy } from "./strategy.js";

export const STRATEGIES: readonly Strategy[] = [
  poolwright,
  wms,
  keda,
  kedaTuned,
  nomadAutoscaler,
  horizon,
  drf,
  fixedSplit,
];

/** `keda,drf` or `all`, in the order given. */
export function strategiesNamed(list: string): Strategy[] {
  const names = list.split(",").map((name) => name.trim().toLowerCase());
  const chosen = names.flatMap((name) => {
    const found = STRATEGIES.filter((strategy) => name === "all" || strategy.name === name);
    if (found.length > 0) return found;
    const valid = [...STRATEGIES.map((strategy) => strategy.name), "all"];
    throw new InputError(`${unknownName("strategy", name, valid)} The strategies are ${valid.join(", ")}.`);
  });
  return [...new Set(chosen)];
}
