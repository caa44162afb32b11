import { fits, minus, plus, type Resources, sum, times } from "../../src/model/resources.js";
import type { Team } from "../../src/model/snapshot.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import type { Job, WorldNode, WorldPool } from "./job.js";
import type { Judge } from "./judge.js";
import { type PoolHistories, REACTION_MS } from "./pool-history.js";
import type { FaultWorld } from "./world.js";

const roomOf = (jobs: readonly Job[]): Resources => sum(jobs.map(({ shape }) => shape));

/** In a calm world, this judges whether teams get their shares, and other owners' services their room. */
export class PromiseJudge {
  /** How long each has gone without, not counting the time in which workers drained. */
  readonly #waitedMs = new Map<Team | Job, number>();
  readonly #teamSizes = new Map<Team, number>();

  constructor(
    private readonly world: FaultWorld,
    private readonly judge: Judge,
    private readonly histories: PoolHistories,
  ) {}

  /** `elapsedMs` is the time since the last look. */
  look(elapsedMs: number): void {
    const { teams = [], scaleAfterMs } = this.world.setup.settings;
    // Ended jobs count until they are deleted, since only then has the scaler seen their room.
    const jobs = [...this.world.jobs.values()];
    const countedMs = jobs.some(({ pilled }) => pilled) ? 0 : elapsedMs;
    const hasWaited = (who: Team | Job, isOwed: boolean, limitMs: number): boolean => {
      const waitedMs = isOwed ? (this.#waitedMs.get(who) ?? 0) + countedMs : 0;
      this.#waitedMs.set(who, waitedMs);
      return waitedMs > limitMs;
    };
    for (const team of teams.filter(({ share }) => share > 0)) {
      const own = jobs.filter(({ ours, pool }) => ours && pool.spec.team === team.name);
      const hasGrown = own.length > (this.#teamSizes.get(team) ?? 0);
      this.#teamSizes.set(team, own.length);
      const short = hasGrown ? undefined : this.#poolOwedAWorker(team, jobs);
      if (hasWaited(team, short !== undefined, scaleAfterMs + REACTION_MS)) {
        this.judge.violated("team-share", `${team.name} is below its share, and ${short?.spec.name} has a backlog`);
      }
    }
    for (const job of jobs.filter(({ isService }) => isService)) {
      const isOwed = job.phase === "waiting" && this.#couldClear(job.node, job, jobs, () => true);
      if (hasWaited(job, isOwed, REACTION_MS)) this.judge.violated("blocked-job", `${job.id} still waits for room`);
    }
  }

  /** Whether the pool has a backlog, and its team's share covers another of its workers. */
  isBelowShare(pool: WorldPool): boolean {
    const team = this.world.setup.settings.teams?.find(({ name }) => name === pool.spec.team);
    const hasBacklog = this.world.figuresOf(queuesOf(pool.spec)).ready > 0;
    return team !== undefined && hasBacklog && fits(pool.spec.shape, this.#unusedShare(team));
  }

  #unusedShare({ name, share }: Team): Resources {
    const jobs = [...this.world.jobs.values()];
    const capacity = sum([...this.world.nodes.values()].map(({ spec }) => spec.capacity));
    const own = jobs.filter(({ ours, pool }) => ours && pool.spec.team === name);
    return minus(times(minus(capacity, roomOf(jobs.filter(({ ours }) => !ours))), share), roomOf(own));
  }

  /** One that could use another worker, which the share covers and which pools without a share could make room for. */
  #poolOwedAWorker(team: Team, jobs: readonly Job[]): WorldPool | undefined {
    const { nodes, pools, setup } = this.world;
    const left = this.#unusedShare(team);
    const hasNoShare = ({ spec }: WorldPool): boolean =>
      !setup.settings.teams?.some(({ name, share }) => name === spec.team && share > 0);
    return [...pools.values()].find(
      (pool) =>
        pool.spec.team === team.name &&
        fits(pool.spec.shape, left) &&
        this.histories.couldUseAnother(pool) &&
        [...nodes.values()].some(
          (node) => this.world.mayPlace(pool, node) && this.#couldClear(node, pool.spec, jobs, hasNoShare),
        ),
    );
  }

  /** Whether `claimant` would fit on the node, once the pools that `givesWay` kept only what their `min` needs. */
  #couldClear(
    node: WorldNode,
    claimant: { readonly shape: Resources },
    jobs: readonly Job[],
    givesWay: (pool: WorldPool) => boolean,
  ): boolean {
    const here = jobs.filter((job) => job.node === node && job !== claimant);
    let room = minus(node.spec.capacity, roomOf(here));
    for (const pool of this.world.pools.values()) {
      if (!givesWay(pool) || pool.folderGone || !this.histories.isUntroubled(pool)) continue;
      const beyondMin = this.world.workersOf(pool.spec.name).length - Math.max(1, pool.spec.min);
      const own = here.filter((job) => job.ours && job.pool === pool);
      room = plus(room, roomOf(own.slice(0, Math.max(0, beyondMin))));
    }
    return fits(claimant.shape, room);
  }
}
