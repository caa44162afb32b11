import { fits, minus, type Resources, sum, times } from "../../model/resources.js";
import type { Worker } from "../../model/snapshot.js";
import type { Draft } from "../draft.js";
import type { DraftPool } from "../draft-pool.js";
import { usableCluster } from "./usable-cluster.js";

interface LimitedTeam {
  readonly pools: readonly DraftPool[];
  /** The room that its `max` allows. */
  readonly room: Resources;
  /** Its workers that hold room now, draining ones included, and what they leave of `room`. */
  readonly launched: readonly Worker[];
  readonly left: Resources;
}

/** Says whether a team's `max` has a place for one more worker. */
export class TeamMax {
  readonly #teams = new Map<string | undefined, LimitedTeam>();

  constructor({ snapshot: { nodes, workers, policy }, pools: all }: Draft) {
    const limited = policy.teams?.filter(({ max }) => max < 1) ?? [];
    if (limited.length === 0) return;
    const cluster = usableCluster(nodes, workers);
    for (const { name, max } of limited) {
      const pools = all.filter(({ spec }) => spec.team === name);
      const launched = pools.flatMap(launchedWorkers);
      const room = times(cluster, max);
      this.#teams.set(name, { pools, room, launched, left: minus(room, sum(launched.map(({ shape }) => shape))) });
    }
  }

  /** The team's launched workers, if they leave no place for one of the pool's until some have gone. */
  workersInTheWay({ spec }: DraftPool): readonly Worker[] | undefined {
    const team = this.#teams.get(spec.team);
    return team && !fits(spec.shape, team.left) ? team.launched : undefined;
  }

  /** Whether the pool may have one more worker than the draft gives it, before any of its team's has gone. */
  allowsOneMore(pool: DraftPool): boolean {
    const team = this.#teams.get(pool.spec.team);
    if (!team) return true;
    const held = team.pools.map(({ spec, count, workers }) => times(spec.shape, Math.max(count, workers.length)));
    return fits(sum([...held, pool.spec.shape]), team.room);
  }
}

export function launchedWorkers({ workers }: DraftPool): Worker[] {
  return workers.filter(({ state }) => state !== "waiting");
}
