import type { Ending, QueueFigures } from "../../ports/queues.js";
import { LIMITS } from "../../protocol/worker.js";
import { freeWorkerWaitMs, isRunning, silenceLimitMs } from "./attempts.js";
import { Batch, type BatchListener, type HeldAttempt } from "./batch.js";
import { oldestReadyMsOf, queueFigures } from "./figures.js";
import { type KnownWorker, KnownWorkers } from "./known-workers.js";
import type { BatchPlan, StoredBatch, Task, WorkerIdentity } from "./model.js";
import { lateAttemptsToAbort, preemptions, servingOrder } from "./priority.js";
import { newRecord } from "./record.js";

/** An idle worker calls at least every `LIMITS.waitMs`. */
const FORGET_WORKER_MS = 10 * LIMITS.waitMs;

/** How far a worker looks for a suspect that may run on its node. */
const SUSPECTS_CONSIDERED = 100;

export interface TaskQueuesListener extends BatchListener {
  batchEnded(batch: Batch): void;
}

/**
 * Every queue, batch and attempt, and the rules that move them. It does no I/O and reads no clock: the service
 * stores what the listener hears, and the simulator runs it as it is.
 */
export class TaskQueues {
  readonly #batches = new Map<string, Batch>();
  /** Batches that have not ended, by queue. */
  readonly #active = new Map<string, Batch[]>();
  /** Since when a queue has had ready tasks and no free worker. */
  readonly #backlogSinceMs = new Map<string, number>();
  readonly #workers = new KnownWorkers();
  readonly #silenceMs: number;
  readonly #listener: TaskQueuesListener;

  constructor(heartbeatIntervalMs: number, listener: Partial<Omit<TaskQueuesListener, "attemptCounted">> = {}) {
    const ignore = (): void => {};
    this.#silenceMs = silenceLimitMs(heartbeatIntervalMs);
    this.#listener = {
      changed: ignore,
      taskFailed: ignore,
      batchEnded: ignore,
      ...listener,
      attemptCounted: (held, outcome) => this.#workers.count(held, outcome),
      attemptEnded: (held, abort) => {
        this.#workers.get(held.attempt.worker)?.held.delete(held.id);
        listener.attemptEnded?.(held, abort);
      },
    };
  }

  /** Takes over what a store holds. */
  restore(stored: readonly StoredBatch[], nowMs: number): void {
    const byId = new Map(stored.map((batch) => [batch.record.id, batch]));
    const insert = (batch: StoredBatch | undefined): void => {
      if (!batch || this.#batches.has(batch.record.id)) return;
      if (batch.record.source.kind === "results") insert(byId.get(batch.record.source.batch));
      for (const held of this.#insert(batch).held) {
        const { worker: id, node } = held.attempt;
        const { queue } = batch.record;
        const lowerQueues = this.#workers.get(id)?.queues.filter((other) => other !== queue);
        giveTo(this.#workers.see({ id, node, queue, lowerQueues }, nowMs), held);
      }
    };
    for (const batch of stored.toSorted((a, b) => a.record.createdAtMs - b.record.createdAtMs)) insert(batch);
    this.allowTimeToReport(nowMs);
  }

  /** After a time in which the master did not listen, workers get the chance to report before they are judged. */
  allowTimeToReport(nowMs: number): void {
    for (const batch of this.#allActive()) {
      for (const { attempt } of batch.held) attempt.graceUntilMs = nowMs + this.#silenceMs;
    }
    this.#backlogSinceMs.clear();
  }

  batch(id: string): Batch | undefined {
    return this.#batches.get(id);
  }

  /** Oldest first. */
  batches(): Batch[] {
    return [...this.#batches.values()];
  }

  /** The endless batch that holds a queue's published tasks. */
  published(queue: string): Batch | undefined {
    return this.#active.get(queue)?.find(({ record }) => record.source.kind === "published");
  }

  /** It hands out nothing until it is accepted. */
  create(plan: BatchPlan, nowMs: number): Batch {
    const batch = this.#insert({ record: newRecord(plan, nowMs), tasks: [] });
    this.#listener.changed(batch);
    return batch;
  }

  accept(batch: Batch, total: number): void {
    Object.assign(batch.record, { total, phase: "accepted" });
    this.#listener.changed(batch);
  }

  /** Reopens the failed tasks of a batch and of the stages that it waits for, and says how many. */
  retry(batch: Batch, nowMs: number): number {
    const count = batch.retry(nowMs) + (batch.earlierStage ? this.retry(batch.earlierStage, nowMs) : 0);
    for (const other of this.#batches.values()) {
      if (other.record.endedAtMs === undefined || other.state !== "running") continue;
      other.record.endedAtMs = undefined;
      this.#activate(other);
      this.#listener.changed(other);
    }
    return count;
  }

  /** Later stages cannot finish without it, so they go too. */
  cancel(batch: Batch, nowMs: number): void {
    for (const stage of batch.laterStages) this.cancel(stage, nowMs);
    if (batch.state !== "done") batch.cancel(nowMs);
  }

  remove(batch: Batch): void {
    this.#deactivate(batch);
    this.#batches.delete(batch.record.id);
    batch.earlierStage?.laterStages.delete(batch);
  }

  /** Starts one attempt on a worker that has room for it. */
  lease(worker: WorkerIdentity, requestId: string, nowMs: number): HeldAttempt | undefined {
    const known = this.#workers.see(worker, nowMs);
    const running = firstRunning(known);
    known.emptyingFor = undefined;
    if (running?.attempt.alone) return undefined;
    for (const queue of known.queues) {
      const batches = servingOrder(this.#active.get(queue) ?? []);
      if (running && this.#mustEmptyAWorker(queue, batches, nowMs)) {
        known.emptyingFor = queue;
        return undefined;
      }
      for (const batch of batches) {
        const fitsWorker = (task: Task): boolean => this.#mayRunOn(batch, task, worker.node, nowMs);
        const suspect = running ? undefined : batch.dueSuspects(SUSPECTS_CONSIDERED).find(fitsWorker);
        const task = suspect ?? batch.nextTask(fitsWorker, nowMs);
        if (task) return giveTo(known, batch.assign(task, worker, requestId, nowMs));
      }
      this.#backlogSinceMs.delete(queue);
    }
    return undefined;
  }

  hasReady(queue: string): boolean {
    return this.#active.get(queue)?.some((batch) => batch.ready > 0) ?? false;
  }

  /** What a worker holds, by attempt id. */
  heldBy(workerId: string): ReadonlyMap<string, HeldAttempt> {
    return this.#workers.get(workerId)?.held ?? new Map();
  }

  heartbeat({ batch, task, attempt }: HeldAttempt, nowMs: number): void {
    attempt.heardAtMs = nowMs;
    batch.review(task, this.#silenceMs, nowMs);
  }

  workerEnded(workerId: string, ending: Ending, nowMs: number): void {
    const why = {
      killed: {},
      lost: { error: `worker ${workerId} was lost` },
      exited: { error: `worker ${workerId} exited while it ran the task`, crashed: true },
      failed: { error: `worker ${workerId} failed while it ran the task`, crashed: true },
    }[ending];
    for (const held of this.heldBy(workerId).values()) held.batch.drop(held, why, nowMs);
    this.#workers.forget(workerId);
  }

  /** Lets time pass. The shorter the steps, the more exactly deadlines are kept. */
  tick(nowMs: number): void {
    for (const [queue, batches] of this.#active) {
      for (const batch of batches) {
        for (const { task } of batch.held) batch.review(task, this.#silenceMs, nowMs);
      }
      this.#makeRoom(queue, batches, nowMs);
    }
    for (const batch of this.#allActive()) {
      if (batch.state === "running" || batch.state === "receiving") continue;
      batch.record.endedAtMs = nowMs;
      this.#deactivate(batch);
      this.#listener.changed(batch);
      this.#listener.batchEnded(batch);
    }
    this.#workers.forgetIdleSince(nowMs - FORGET_WORKER_MS);
  }

  /** Ended ones too. */
  batchesOf(queue: string): Batch[] {
    return this.batches().filter(({ record }) => record.queue === queue);
  }

  /** `arrivalsMs` has, for batches that cannot tell themselves, when their first untouched task became ready. */
  figures(queue: string, nowMs: number, arrivalsMs?: ReadonlyMap<Batch, number>): QueueFigures {
    const batches = this.batchesOf(queue);
    const oldestReadyMs = oldestReadyMsOf(batches, nowMs, arrivalsMs);
    return { ...queueFigures(queue, batches, this.#workers.of(queue), nowMs), oldestReadyMs };
  }

  /** Under a steady flow of tasks a worker with several slots is never empty, so each due suspect has one emptied. */
  #mustEmptyAWorker(queue: string, batches: readonly Batch[], nowMs: number): boolean {
    if (batches.every((batch) => batch.dueSuspects(1).length === 0)) return false;
    // A worker that has stopped asking has had its pill, and will take no suspect.
    const emptying = this.#workers
      .of(queue)
      .filter(({ emptyingFor, seenAtMs }) => emptyingFor === queue && nowMs - seenAtMs <= 2 * LIMITS.waitMs);
    return batches.flatMap((batch) => batch.dueSuspects(emptying.length + 1)).length > emptying.length;
  }

  /** A task's next attempt keeps off the nodes of its others, as long as another node may take it. */
  #mayRunOn(batch: Batch, task: Task, workerNode: string, nowMs: number): boolean {
    const isTried = (node: string): boolean => task.attempts.some((attempt) => attempt.node === node);
    if (!isTried(workerNode) || nowMs - task.sinceMs >= freeWorkerWaitMs(batch.record.rules)) return true;
    return this.#workers.of(batch.record.queue).every(({ node }) => isTried(node));
  }

  #makeRoom(queue: string, batches: readonly Batch[], nowMs: number): void {
    if (!this.hasReady(queue)) {
      this.#backlogSinceMs.delete(queue);
      return;
    }
    const sinceMs = this.#backlogSinceMs.get(queue) ?? nowMs;
    const late = lateAttemptsToAbort(batches, sinceMs, nowMs);
    // The workers freed now get the time to come back before more attempts are given up.
    this.#backlogSinceMs.set(queue, late.length > 0 ? nowMs : sinceMs);
    for (const held of late) {
      const error = held.task.error ?? "missed its deadline";
      held.batch.drop(held, { error, abort: "it is past its deadline, and its worker is needed" }, nowMs);
    }
    if (late.length > 0) return;
    for (const [victim, task] of preemptions(batches, sinceMs, nowMs)) {
      task.preemptedAtMs = nowMs;
      victim.batch.drop(victim, { abort: "an earlier stage needs its worker" }, nowMs);
    }
  }

  #insert(stored: StoredBatch): Batch {
    const { id, source, endedAtMs } = stored.record;
    const earlierStage = source.kind === "results" ? this.#batches.get(source.batch) : undefined;
    const batch = new Batch(stored, earlierStage, this.#listener);
    this.#batches.set(id, batch);
    if (endedAtMs === undefined) this.#activate(batch);
    return batch;
  }

  #allActive(): Batch[] {
    return [...this.#active.values()].flat();
  }

  #activate(batch: Batch): void {
    const { queue } = batch.record;
    this.#active.set(queue, [...(this.#active.get(queue) ?? []), batch]);
  }

  #deactivate(batch: Batch): void {
    const { queue } = batch.record;
    const others = (this.#active.get(queue) ?? []).filter((other) => other !== batch);
    this.#active.set(queue, others);
  }
}

function firstRunning({ held }: KnownWorker): HeldAttempt | undefined {
  for (const one of held.values()) if (isRunning(one.attempt)) return one;
  return undefined;
}

function giveTo(worker: KnownWorker, held: HeldAttempt): HeldAttempt {
  // Any others were marked when they joined the first.
  const first = firstRunning(worker);
  if (first) first.attempt.shared = held.attempt.shared = true;
  worker.held.set(held.id, held);
  return held;
}
