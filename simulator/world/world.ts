import { fits, minus, plus, type Resources } from "../../src/model/resources.js";
import type { Ending } from "../../src/ports/queues.js";
import { hasPlaceOn } from "../hosting.js";
import type { Scenario, ScenarioNode } from "../scenario/scenario.js";
import type { Workload } from "../scenario/workload.js";
import { Agenda, type Timer } from "./agenda.js";
import { OtherJobs } from "./other-jobs.js";
import { createPools } from "./pools.js";
import type { Attempt, Watcher, WorldNode, WorldPool, WorldQueue, WorldWorker } from "./state.js";

/**
 * Nodes, workers and tasks on simulated time, under the same rules for every strategy:
 * a worker holds its room from placement to exit and takes its first task `startup` after placement,
 * tasks are served in order of arrival, and an interrupted task returns to the head of its queue and starts over.
 */
export class World {
  nowMs = 0;
  /** Tasks finished. */
  finished = 0;
  readonly nodes = new Map<string, WorldNode>();
  readonly pools = new Map<string, WorldPool>();
  /** Those that hold room. */
  readonly workers = new Map<string, WorldWorker>();
  readonly otherJobs = new OtherJobs(this, () => this.tellOfNodes());

  private readonly workload: Workload;
  private readonly poolList: WorldPool[];
  private readonly agenda = new Agenda();
  private readonly watchers: Watcher[] = [];
  private arrived = 0;

  constructor(scenario: Pick<Scenario, "nodes" | "pools" | "workload" | "databases">) {
    this.workload = scenario.workload;
    this.poolList = createPools(this, scenario);
    for (const pool of this.poolList) this.pools.set(pool.spec.name, pool);
    for (const node of scenario.nodes) this.addNode(node);
  }

  get done(): boolean {
    return this.finished === this.workload.count;
  }

  /** Tasks that are ready or in flight. */
  get outstanding(): number {
    return this.arrived - this.finished;
  }

  /** For the runner alone: no strategy may know the future. */
  get nextArrivalMs(): number {
    const task = this.workload.byArrival[this.arrived];
    return task === undefined ? Number.POSITIVE_INFINITY : (this.workload.arrivalMs[task] as number);
  }

  /** How long the queue's oldest ready task has waited, if it has one. */
  oldestWaitMs({ backlog: { oldest } }: WorldQueue): number | undefined {
    return oldest === undefined ? undefined : this.nowMs - (this.workload.arrivalMs[oldest] as number);
  }

  watch(watcher: Watcher): void {
    this.watchers.push(watcher);
  }

  at(atMs: number, fire: () => void): Timer {
    return this.agenda.at(Math.max(this.nowMs, Math.round(atMs)), fire);
  }

  /** Lets all happen that is due up to and including `untilMs`. */
  advanceTo(untilMs: number): void {
    for (;;) {
      const arrivalMs = this.nextArrivalMs;
      const nextMs = Math.min(arrivalMs, this.agenda.nextMs);
      if (nextMs > untilMs) break;
      this.nowMs = nextMs;
      if (arrivalMs === nextMs) this.arrive();
      else this.agenda.fireNext();
    }
    this.nowMs = Math.max(this.nowMs, untilMs);
  }

  addNode(spec: ScenarioNode): void {
    this.nodes.set(spec.id, { id: spec.id, spec, free: minus(spec.capacity, spec.foreign), workers: new Set() });
    this.otherJobs.placeWaiting();
    this.tellOfNodes();
  }

  /** The node takes no new workers. Moving those that it has is up to the strategy. */
  drainNode(id: string): void {
    const node = this.nodes.get(id);
    if (!node) return;
    node.spec = { ...node.spec, eligible: false, draining: true };
    this.tellOfNodes();
  }

  removeNode(id: string): void {
    const workers = [...(this.nodes.get(id)?.workers ?? [])];
    this.nodes.delete(id);
    for (const worker of workers) this.interrupt(worker);
    for (const worker of workers) this.exit(worker, "lost");
    this.tellOfNodes();
  }

  /** Throws unless the worker fits. */
  place(id: string, pool: WorldPool, node: WorldNode, shape: Resources = pool.spec.shape): WorldWorker {
    if (
      !fits(shape, node.free) ||
      !hasPlaceOn(node, pool) ||
      this.workers.has(id) ||
      this.nodes.get(node.id) !== node
    ) {
      throw new Error(`worker ${id} cannot be placed on ${node.id}`);
    }
    const placedAtMs = this.nowMs;
    const worker: WorldWorker = {
      id,
      pool,
      node,
      shape,
      placedAtMs,
      up: false,
      pilled: false,
      ending: undefined,
      attempts: [],
    };
    node.free = minus(node.free, shape);
    node.workers.add(worker);
    pool.workers.add(worker);
    this.workers.set(id, worker);
    this.at(placedAtMs + pool.spec.startupMs, () => this.finishStartup(worker));
    for (const watcher of this.watchers) watcher.workerPlaced?.(worker);
    return worker;
  }

  /** The worker takes no other task, and exits as soon as it holds none. */
  pill(worker: WorldWorker): void {
    if (worker.pilled || worker.ending) return;
    worker.pilled = true;
    worker.pool.consumers.delete(worker);
    for (const watcher of this.watchers) watcher.workerPilled?.(worker);
    if (worker.attempts.length === 0) this.exit(worker, "exited");
  }

  /** Ends the worker at once. A crash is a kill whose ending is `failed`. */
  kill(worker: WorldWorker, ending: Ending = "killed"): void {
    if (worker.ending) return;
    this.interrupt(worker);
    this.exit(worker, ending);
  }

  /** Ends an attempt that its queue has given up. Its worker goes on. */
  abort(attempt: Attempt): void {
    const { worker } = attempt;
    worker.attempts.splice(worker.attempts.indexOf(attempt), 1);
    this.cancelAttempt(attempt);
    for (const watcher of this.watchers) watcher.taskInterrupted?.(attempt);
    this.continueOrExit(worker);
  }

  /** Offers the queue's ready tasks once to each worker that has room, pool by pool. */
  dispatch({ pools, backlog }: WorldQueue): void {
    for (const { consumers } of pools) {
      let offers = consumers.size;
      if (offers === 0) continue;
      for (const worker of consumers) {
        if (backlog.size === 0 || offers-- === 0) break;
        consumers.delete(worker);
        this.giveTasks(worker);
      }
    }
  }

  private tellOfNodes(): void {
    for (const watcher of this.watchers) watcher.nodesChanged?.();
  }

  private arrive(): void {
    const task = this.workload.byArrival[this.arrived++] as number;
    const { queue } = this.poolList[this.workload.pool[task] as number] as WorldPool;
    queue.backlog.add(task);
    queue.published++;
    for (const watcher of this.watchers) watcher.taskArrived?.(queue);
    this.dispatch(queue);
  }

  private finishStartup(worker: WorldWorker): void {
    if (worker.ending) return;
    worker.up = true;
    for (const watcher of this.watchers) watcher.workerUp?.(worker);
    this.giveTasks(worker);
  }

  private giveTasks(worker: WorldWorker): void {
    const { spec, consumers } = worker.pool;
    while (worker.attempts.length < spec.concurrency) {
      if (!this.giveTask(worker)) return void consumers.add(worker);
    }
    if (consumers.size > 0) consumers.delete(worker);
  }

  /** From the first of its queues that has one for it. */
  private giveTask(worker: WorldWorker): boolean {
    for (const queue of worker.pool.served) {
      const task = queue.cap?.allowsStart(queue.inFlight) === false ? undefined : queue.backlog.take(worker);
      if (task === undefined) continue;
      queue.cap?.countStart();
      this.begin({ task, queue, worker, startedAtMs: this.nowMs, finish: undefined });
      return true;
    }
    return false;
  }

  private begin(attempt: Attempt): void {
    const { task, queue, worker } = attempt;
    const slowdown = worker.node.spec.slowdown * (queue.backlog.begin?.(attempt) ?? 1);
    const durationMs = (this.workload.durationMs[task] as number) * slowdown;
    const finish = (): void => this.finish(attempt);
    attempt.finish = worker.pool.database?.begin(durationMs, finish) ?? this.at(this.nowMs + durationMs, finish);
    worker.attempts.push(attempt);
    queue.inFlight++;
    for (const watcher of this.watchers) watcher.taskStarted?.(attempt);
  }

  private finish(attempt: Attempt): void {
    const { worker, queue } = attempt;
    if (worker.attempts.length === 1) worker.attempts.pop();
    else worker.attempts.splice(worker.attempts.indexOf(attempt), 1);
    worker.pool.database?.end();
    queue.inFlight--;
    queue.completed++;
    this.finished++;
    for (const watcher of this.watchers) watcher.taskFinished?.(attempt);
    queue.backlog.finish?.(attempt);
    this.continueOrExit(worker);
    // A worker that is leaving takes no task in place of this one, so another may.
    if (queue.cap && worker.pilled) this.dispatch(queue);
  }

  private continueOrExit(worker: WorldWorker): void {
    if (worker.ending) return;
    if (!worker.pilled) this.giveTasks(worker);
    else if (worker.attempts.length === 0) this.exit(worker, "exited");
  }

  private interrupt({ pool, attempts }: WorldWorker): void {
    for (const attempt of attempts.splice(0)) {
      this.cancelAttempt(attempt);
      attempt.queue.backlog.putBack(attempt.task);
      for (const watcher of this.watchers) watcher.taskInterrupted?.(attempt);
    }
    // Not at once, or the task could go to a worker that is about to be killed in the same instant.
    for (const queue of pool.served) this.at(this.nowMs, () => this.dispatch(queue));
  }

  private cancelAttempt({ finish, queue, worker: { pool } }: Attempt): void {
    if (finish) finish.fire = undefined;
    pool.database?.end();
    queue.inFlight--;
  }

  private exit(worker: WorldWorker, ending: Ending): void {
    const { node, pool } = worker;
    worker.ending = ending;
    node.free = plus(node.free, worker.shape);
    node.workers.delete(worker);
    pool.workers.delete(worker);
    pool.consumers.delete(worker);
    this.workers.delete(worker.id);
    for (const watcher of this.watchers) watcher.workerExited?.(worker);
    this.otherJobs.placeWaiting();
  }
}
