import type { HeldAttempt } from "../../src/tasks/rules/batch.js";
import { TaskQueues } from "../../src/tasks/rules/task-queues.js";
import { Random } from "../random.js";
import { StuckError } from "../stuck-error.js";
import type { Attempt, QueueHost, TaskQueue, WorldWorker } from "../world/state.js";
import type { BatchSetup } from "./setup.js";

const TICK_MS = 1000;

/** A pool's queue, run by the shipped rules of the batch master: deadlines, attempts and speculation. */
export class SimulatedMaster implements TaskQueue {
  private readonly taskQueues: TaskQueues;
  private readonly random: Random;
  /** The world's tasks, by batch and in the order of its packages. */
  private readonly packages = new Map<string, number[]>();
  private readonly attempts = new Map<HeldAttempt, Attempt>();
  private readonly held = new Map<Attempt, HeldAttempt>();
  private arriving: number[] = [];
  private taken: HeldAttempt | undefined;
  private readonly aborted: Attempt[] = [];
  private isTicking = false;

  constructor(
    private readonly world: QueueHost,
    private readonly pool: string,
    private readonly setup: BatchSetup,
  ) {
    this.random = new Random(setup.seed, `stragglers ${pool}`);
    this.taskQueues = new TaskQueues(setup.heartbeatIntervalMs, {
      attemptEnded: (held, abort) => {
        const attempt = this.attempts.get(held) as Attempt;
        this.attempts.delete(held);
        this.held.delete(attempt);
        if (abort !== undefined) this.aborted.push(attempt);
      },
      taskFailed: (_, number, error) => {
        const cause = `its last attempt: ${error}. See tasks.max-attempts and tasks.deadline`;
        throw new StuckError(`package ${number} of pool ${pool} has failed for good; ${cause}`);
      },
      batchEnded: (batch) => {
        this.taskQueues.remove(batch);
        this.packages.delete(batch.record.id);
      },
    });
    world.watch({ workerExited: ({ id, ending = "exited" }) => this.taskQueues.workerEnded(id, ending, world.nowMs) });
  }

  get size(): number {
    return this.taskQueues.batches().reduce((sum, batch) => sum + batch.ready, this.arriving.length);
  }

  add(task: number): void {
    if (this.arriving.push(task) === 1) this.world.at(this.world.nowMs, () => this.submit());
  }

  /** The queues hear of an interrupted attempt when its worker ends, and then know how it ended. */
  putBack(): void {}

  take({ id, node }: WorldWorker): number | undefined {
    this.taken = this.taskQueues.lease({ id, node: node.id, queue: this.pool }, "", this.world.nowMs);
    return this.taken && this.packages.get(this.taken.batch.record.id)?.[this.taken.task.number - 1];
  }

  begin(attempt: Attempt): number {
    const held = this.taken as HeldAttempt;
    this.attempts.set(held, attempt);
    this.held.set(attempt, held);
    this.scheduleHeartbeat(held);
    const { percent = 0, slowdown = 1 } = this.setup.stragglers ?? {};
    return this.random.uniform() * 100 < percent ? slowdown : 1;
  }

  finish(attempt: Attempt): void {
    const held = this.held.get(attempt);
    held?.batch.complete(held, 0, this.world.nowMs);
    this.abortAndDispatch();
  }

  private submit(): void {
    const { pool, world, setup } = this;
    const id = `at-${world.nowMs}`;
    const batch = this.taskQueues.create(
      { id, pool, queue: pool, source: { kind: "stored" }, rules: setup.rules },
      world.nowMs,
    );
    this.taskQueues.accept(batch, this.arriving.length);
    this.packages.set(id, this.arriving);
    this.arriving = [];
    if (!this.isTicking) this.tick();
  }

  private tick(): void {
    this.taskQueues.tick(this.world.nowMs);
    this.abortAndDispatch();
    this.isTicking = this.packages.size > 0;
    if (this.isTicking) this.world.at(this.world.nowMs + TICK_MS, () => this.tick());
  }

  private scheduleHeartbeat(held: HeldAttempt): void {
    this.world.at(this.world.nowMs + this.setup.heartbeatIntervalMs, () => {
      if (!this.attempts.has(held)) return;
      this.taskQueues.heartbeat(held, this.world.nowMs);
      this.scheduleHeartbeat(held);
      this.abortAndDispatch();
    });
  }

  private abortAndDispatch(): void {
    for (const attempt of this.aborted.splice(0)) this.world.abort(attempt);
    const pool = this.world.pools.get(this.pool);
    if (pool) this.world.dispatch(pool.queue);
  }
}
