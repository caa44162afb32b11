import { dominantShare, fits, NO_RESOURCES, plus, type Resources, times } from "../model/resources.js";
import { unmatchedTeams } from "../planner/policy/promises.js";
import { usableCluster } from "../planner/policy/usable-cluster.js";
import type { TeamStatus } from "./api.js";
import type { Context } from "./context.js";
import type { TrackedWorker } from "./state/tracked-worker.js";

export function warnOfUnmatchedTeams({ state, settings, warnings }: Context): void {
  if (!settings.teams?.length) return;
  const specs = [...state.pools.values()].flatMap(({ spec }) => spec ?? []);
  for (const message of unmatchedTeams(settings.teams, specs)) warnings.raise(message);
}

/** The room that each team's launched workers take up, draining ones included. */
export class TeamUse {
  readonly #context: Context;
  readonly #cluster: Resources = NO_RESOURCES;
  readonly #used = new Map<string | undefined, Resources>();

  constructor(context: Context) {
    this.#context = context;
    const { state, settings } = context;
    if (!settings.teams?.length) return;
    this.#cluster = usableCluster(state.nodes.list, state.workers.all());
    for (const worker of state.workers.all()) if (worker.phase !== "reserved") this.add(worker);
  }

  add(worker: TrackedWorker): void {
    const team = this.#teamOf(worker);
    this.#used.set(team, plus(this.#usedBy(team), worker.shape));
  }

  /** Whether the worker's team stays within its `max` with it. */
  allows(worker: TrackedWorker): boolean {
    const name = this.#teamOf(worker);
    const max = this.#context.settings.teams?.find((team) => team.name === name)?.max ?? 1;
    return max >= 1 || fits(plus(this.#usedBy(name), worker.shape), times(this.#cluster, max));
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
