import { unknownName } from "../../src/config/parsing/nearest.js";
import { InputError } from "../../src/model/problems.js";
import { drf } from "../peers/drf.js";
import { horizon } from "../peers/horizon.js";
import { keda, kedaTuned } from "../peers/keda.js";
import { kedaPriority } from "../peers/keda-priority.js";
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

/** These differ from another strategy only on some scenarios, so `all` leaves them out. */
const ONLY_WHEN_NAMED: readonly Strategy[] = [kedaPriority];

/** `keda,drf` or `all`, in the order given. */
export function strategiesNamed(list: string): Strategy[] {
  const names = list.split(",").map((name) => name.trim().toLowerCase());
  const chosen = names.flatMap((name) => {
    const known = [...STRATEGIES, ...ONLY_WHEN_NAMED];
    const found = name === "all" ? STRATEGIES : known.filter((strategy) => strategy.name === name);
    if (found.length > 0) return found;
    const valid = [...known.map((strategy) => strategy.name), "all"];
    throw new InputError(`${unknownName("strategy", name, valid)} The strategies are ${valid.join(", ")}.`);
  });
  return [...new Set(chosen)];
}
