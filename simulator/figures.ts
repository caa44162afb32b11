import type { Workload } from "./scenario/workload.js";
import type { Attempt, Watcher, WorldPool, WorldQueue, WorldWorker } from "./world/state.js";
import type { World } from "./world/world.js";

/** A task counts for the pool whose load it is, also if a pool that shares the queue has run it. */
export interface PoolFigures {
  readonly finishedAt: number;
  readonly meanWait: number;
  readonly p99Wait: number;
  /** The fraction of its tasks that waited longer than its `maxWait`. Only a pool with a target has it. */
  readonly late?: number | undefined;
  readonly starts: number;
  readonly tasks: number;
  readonly longestStall: number;
}

/** The result of one run, as `simulate --json` prints it. Times are seconds. */
export interface Figures {
  readonly strategy: string;
  readonly tasks: number;
  readonly makespan: number;
  readonly meanWait: number;
  readonly p99Wait: number;
  readonly longestStall: number;
  readonly starts: number;
  readonly tasksKilled: number;
  readonly lostWork: number;
  readonly pools: Readonly<Record<string, PoolFigures>>;
  /** By name, the longest that an instance of another owner's job waited for room. Absent without such jobs. */
  readonly otherJobs?: Readonly<Record<string, { readonly longestWait: number }>> | undefined;
}

interface PoolTotals {
  finishedAtMs: number;
  waitedMs: number;
  /** One for each finished task. */
  readonly waitsMs: Float64Array;
  tasks: number;
  starts: number;
}

const seconds = (ms: number): number => Math.round(ms) / 1000;

function p99(waitsMs: Float64Array): number {
  return seconds(waitsMs.sort()[Math.ceil(waitsMs.length * 0.99) - 1] ?? 0);
}

/** Watches a world and sums up its figures. */
export class FigureCollector implements Watcher {
  private readonly pools: PoolTotals[];
  private readonly waitsMs: Float64Array;
  private readonly stalledSinceMs = new Map<WorldQueue, number>();
  private readonly longestStallMs = new Map<WorldQueue, number>();
  private tasksKilled = 0;
  private lostMs = 0;
  private workedMs = 0;

  constructor(
    private readonly world: World,
    private readonly workload: Workload,
  ) {
    this.waitsMs = new Float64Array(workload.count);
    const counts = Array.from(world.pools, () => 0);
    for (const pool of workload.pool.subarray(0, workload.count)) counts[pool] = (counts[pool] as number) + 1;
    this.pools = counts.map((count) => ({
      finishedAtMs: 0,
      waitedMs: 0,
      waitsMs: new Float64Array(count),
      tasks: 0,
      starts: 0,
    }));
    world.watch(this);
  }

  workerPlaced({ pool }: WorldWorker): void {
    this.of(pool).starts++;
  }

  taskArrived(queue: WorldQueue): void {
    this.noteStall(queue);
  }

  taskStarted({ queue }: Attempt): void {
    const sinceMs = this.stalledSinceMs.get(queue);
    if (sinceMs === undefined) return;
    this.longestStallMs.set(queue, Math.max(this.longestStallMs.get(queue) ?? 0, this.world.nowMs - sinceMs));
    this.stalledSinceMs.delete(queue);
  }

  taskFinished({ task, queue, startedAtMs }: Attempt): void {
    const totals = this.pools[this.workload.pool[task] as number] as PoolTotals;
    const waitMs = startedAtMs - (this.workload.arrivalMs[task] as number);
    this.waitsMs[this.world.finished - 1] = waitMs;
    this.workedMs += this.world.nowMs - startedAtMs;
    totals.waitedMs += waitMs;
    totals.waitsMs[totals.tasks++] = waitMs;
    totals.finishedAtMs = this.world.nowMs;
    this.noteStall(queue);
  }

  taskInterrupted({ queue, startedAtMs }: Attempt): void {
    this.tasksKilled++;
    this.lostMs += this.world.nowMs - startedAtMs;
    this.noteStall(queue);
  }

  figures(strategy: string): Figures {
    const { finished } = this.world;
    const total = (pick: (pool: PoolTotals) => number): number => this.pools.reduce((sum, pool) => sum + pick(pool), 0);
    const largest = (pick: (pool: PoolTotals) => number): number => Math.max(0, ...this.pools.map(pick));
    const jobWaits = this.world.otherJobs.longestWaits().map(([name, ms]) => [name, { longestWait: seconds(ms) }]);
    return {
      strategy,
      tasks: finished,
      makespan: seconds(largest((pool) => pool.finishedAtMs)),
      meanWait: seconds(total((pool) => pool.waitedMs) / Math.max(1, finished)),
      p99Wait: p99(this.waitsMs.subarray(0, finished)),
      longestStall: seconds(Math.max(0, ...this.longestStallMs.values())),
      starts: total((pool) => pool.starts),
      tasksKilled: this.tasksKilled,
      lostWork: this.lostMs / Math.max(1, this.workedMs),
      pools: Object.fromEntries(Array.from(this.world.pools, ([name, pool]) => [name, this.poolFigures(pool)])),
      ...(jobWaits.length > 0 && { otherJobs: Object.fromEntries(jobWaits) }),
    };
  }

  private poolFigures(pool: WorldPool): PoolFigures {
    const { finishedAtMs, waitedMs, starts, tasks } = this.of(pool);
    const waitsMs = this.of(pool).waitsMs.subarray(0, tasks);
    const { maxWaitMs } = pool.spec;
    const lateShare = (limitMs: number): number =>
      waitsMs.reduce((late, waitMs) => late + Number(waitMs > limitMs), 0) / Math.max(1, waitsMs.length);
    return {
      finishedAt: seconds(finishedAtMs),
      meanWait: seconds(waitedMs / Math.max(1, tasks)),
      p99Wait: p99(waitsMs),
      ...(maxWaitMs !== undefined && { late: lateShare(maxWaitMs) }),
      starts,
      tasks,
      longestStall: seconds(this.longestStallMs.get(pool.queue) ?? 0),
    };
  }

  private noteStall(queue: WorldQueue): void {
    const isStalled = queue.inFlight === 0 && queue.backlog.size > 0;
    if (isStalled && !this.stalledSinceMs.has(queue)) this.stalledSinceMs.set(queue, this.world.nowMs);
  }

  private of(pool: WorldPool): PoolTotals {
    return this.pools[pool.index] as PoolTotals;
  }
}
