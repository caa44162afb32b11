import { dominantShare, fits, NO_RESOURCES, plus, type Resources, sum, times } from "../model/resources.js";
import { unmatchedTeams } from "../planner/policy/promises.js";
import { usableCluster } from "../planner/policy/usable-cluster.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import type { TeamStatus } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedWorker } from "./state/tracked-worker.js";

export function warnOfUnmatchedTeams({ settings, warnings }: Context, specs: readonly PoolSpec[]): void {
  for (const message of unmatchedTeams(settings.teams, specs)) warnings.raise(message);
}

/** The room that each team's launched workers take up, draining ones included. */
export class TeamUse {
  readonly #context: Context;
  readonly #cluster: Resources = NO_RESOURCES;
  readonly #used = new Map<string | undefined, Resources>();
  /** What the last daemon's workers may take up that no read has shown yet. */
  readonly #unaccounted = new Map<string | undefined, Resources>();

  constructor(context: Context) {
    this.#context = context;
    const { state, settings } = context;
    if (!settings.teams?.length) return;
    this.#cluster = usableCluster(state.nodes.list, state.workers.all());
    for (const worker of state.workers.all()) if (worker.phase !== "reserved") this.add(worker);
    for (const { name, team, shape = NO_RESOURCES } of state.pools.values()) {
      const room = times(shape, state.workers.unaccounted(name));
      this.#unaccounted.set(team, plus(this.#unaccounted.get(team) ?? NO_RESOURCES, room));
    }
  }

  add(worker: TrackedWorker): void {
    const team = this.#teamOf(worker);
    this.#used.set(team, plus(this.#usedBy(team), worker.shape));
  }

  /** Whether the worker's team stays within its `max` with it. */
  allows(worker: TrackedWorker): boolean {
    const name = this.#teamOf(worker);
    const max = this.#context.settings.teams?.find((team) => team.name === name)?.max ?? 1;
    const unaccounted = this.#unaccounted.get(name) ?? NO_RESOURCES;
    return max >= 1 || fits(sum([this.#usedBy(name), unaccounted, worker.shape]), times(this.#cluster, max));
  }

  statuses(): TeamStatus[] {
    return (this.#context.settings.teams ?? []).map(({ name, share, max }) => ({
      name,
      share,
      max: Number.isFinite(max) ? max : null,
      use: dominantShare(this.#usedBy(name), this.#cluster),
    }));
  }

  #teamOf({ pool }: TrackedWorker): string | undefined {
    return this.#context.state.pools.get(pool)?.team;
  }

  #usedBy(team: string | undefined): Resources {
    return this.#used.get(team) ?? NO_RESOURCES;
  }
}
