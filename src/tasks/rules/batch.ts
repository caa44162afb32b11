import { formatDuration } from "../../model/format.js";
import { isRunning, meanTaskMs, speculationThresholdMs, standingOf, stateOf } from "./attempts.js";
import type { Attempt, BatchRecord, StoredBatch, Task, WorkerIdentity } from "./model.js";
import { countCompletion, countFailure } from "./record.js";
import type { BatchState } from "./status.js";

/** An attempt, with all that it belongs to. */
export interface HeldAttempt {
  readonly id: string;
  readonly batch: Batch;
  readonly task: Task;
  readonly attempt: Attempt;
}

export interface BatchListener {
  /** The batch's record has changed, and with it this task, if one is named. */
  changed(batch: Batch, number?: number): void;
  /** `abort` is set where the attempt's worker does not know yet, and says why. */
  attemptEnded(held: HeldAttempt, abort?: string): void;
  /** Not told of an attempt that was handed back or aborted through no fault of its own. */
  attemptCounted(held: HeldAttempt, outcome: "completed" | "failed"): void;
  taskFailed(batch: Batch, number: number, error: string): void;
}

/** Why an attempt has no result. */
export interface Setback {
  /** Without one it is not the task's fault, and uses up no attempt. */
  readonly error?: string;
  /** Its worker died, which the task may have caused. */
  readonly crashed?: boolean;
  /** What to tell its worker, which does not know yet. */
  readonly abort?: string;
}

/** The package list of one batch: which tasks are open, assigned, done or failed. */
export class Batch {
  readonly record: BatchRecord;
  readonly laterStages = new Set<Batch>();
  /** Touched tasks by state, each in the order in which they entered it. */
  readonly tasks: Readonly<Record<Task["state"], Map<number, Task>>> = {
    blocked: new Map(),
    open: new Map(),
    assigned: new Map(),
    failed: new Map(),
  };
  readonly held = new Set<HeldAttempt>();
  /** The open tasks again, in two parts, so that neither kind is searched past the other. */
  readonly #reopened = new Set<Task>();
  readonly #suspects = new Set<Task>();
  readonly #listener: BatchListener;

  constructor(
    { record, tasks }: StoredBatch,
    readonly earlierStage: Batch | undefined,
    listener: BatchListener,
  ) {
    this.record = record;
    this.#listener = listener;
    earlierStage?.laterStages.add(this);
    for (const task of tasks.toSorted((a, b) => a.sinceMs - b.sinceMs)) {
      this.#enter(task);
      for (const attempt of task.attempts) this.#hold(task, attempt);
    }
  }

  get state(): BatchState {
    const { phase, done, total, source } = this.record;
    if (phase !== "accepted") return phase;
    if (source.kind === "published" || this.ready + this.tasks.assigned.size > 0) return "running";
    if (done === total) return "done";
    return this.earlierStage?.state === "running" ? "running" : "failed";
  }

  /** Tasks that a worker could start now. */
  get ready(): number {
    return this.record.phase === "accepted" ? this.tasks.open.size + this.#untouchedReady() : 0;
  }

  /** The soonest finish-by time of this batch and of the stages that wait for it. */
  get dueAtMs(): number | undefined {
    let soonestMs = this.record.finishByMs;
    for (const { record, dueAtMs } of this.laterStages) {
      if (record.phase === "accepted" && dueAtMs !== undefined) soonestMs = Math.min(soonestMs ?? dueAtMs, dueAtMs);
    }
    return soonestMs;
  }

  task(number: number): Task | undefined {
    const { assigned, open, blocked, failed } = this.tasks;
    return assigned.get(number) ?? open.get(number) ?? blocked.get(number) ?? failed.get(number);
  }

  isDone(number: number): boolean {
    return number < this.record.next && this.task(number) === undefined;
  }

  /** In order. */
  failedNumbers(): number[] {
    return [...this.tasks.failed.keys()].sort((a, b) => a - b);
  }

  follows(other: Batch): boolean {
    return this.earlierStage !== undefined && (this.earlierStage === other || this.earlierStage.follows(other));
  }

  /** Up to `limit` suspects whose turn has come, longest waiting first. */
  dueSuspects(limit: number): Task[] {
    const due: Task[] = [];
    for (const task of this.#suspects) {
      const isBehindOthers = (task.suspectBehind ?? 0) >= this.record.next && this.#untouchedReady() > 0;
      if (isBehindOthers || due.length >= limit) break;
      due.push(task);
    }
    return due;
  }

  /** A reopened task that is no suspect and may run on the worker, or else the next untouched one. */
  nextTask(fitsWorker: (task: Task) => boolean, nowMs: number): Task | undefined {
    for (const task of this.#reopened) if (fitsWorker(task)) return task;
    return this.#openNext(nowMs);
  }

  /** Starts an attempt at a task that `nextTask` or `dueSuspects` gave. */
  assign(task: Task, worker: WorkerIdentity, requestId: string, nowMs: number): HeldAttempt {
    if (task.attempts.some(({ standing }) => standing === "on-time")) this.record.speculated++;
    task.used++;
    task.lastDeadlineAtMs = nowMs + this.record.rules.deadlineMs;
    const attempt: Attempt = {
      number: ++task.started,
      worker: worker.id,
      node: worker.node,
      requestId,
      startedAtMs: nowMs,
      running: this.held.size + 1,
      deadlineAtMs: task.lastDeadlineAtMs,
      heardAtMs: nowMs,
      standing: "on-time",
      alone: task.suspectBehind === undefined ? undefined : true,
    };
    task.attempts.push(attempt);
    this.#move(task, "assigned", nowMs);
    return this.#hold(task, attempt);
  }

  /** Takes an attempt's result as the task's only one. */
  complete(winner: HeldAttempt, resultBytes: number, nowMs: number): void {
    const { task, attempt } = winner;
    // The first attempt of a burst has no others beside it at its start, and the last of a batch none at its end,
    // though both shared most of their time. So the larger of the two counts is taken.
    const running = Math.max(attempt.running, this.held.size);
    countCompletion(this.record, { tookMs: nowMs - attempt.startedAtMs, resultBytes, running });
    this.#listener.attemptCounted(winner, "completed");
    this.#endAttempt(winner);
    this.#abortAll(task, `attempt ${attempt.number} finished first`);
    this.#leave(task);
    this.#listener.changed(this, task.number);
    for (const stage of this.laterStages) {
      const waiting = stage.tasks.blocked.get(task.number);
      if (waiting) stage.#move(waiting, "open", nowMs);
    }
  }

  /** Ends an attempt that has no result. */
  drop(held: HeldAttempt, why: Setback, nowMs: number): void {
    const { task, attempt } = held;
    if (why.error === undefined) refund(task, attempt);
    else this.#countFailure(held, why.error, nowMs);
    if (why.crashed) this.#suspect(task, attempt);
    this.#endAttempt(held, why.abort);
    this.#listener.changed(this, task.number);
    this.#updateState(task, nowMs);
  }

  /** Applies the passing of time to a task: deadlines, missed heartbeats and speculation. */
  review(task: Task, silenceMs: number, nowMs: number): void {
    for (const attempt of task.attempts) {
      const standing = standingOf(attempt, silenceMs, nowMs);
      if (standing === attempt.standing) continue;
      if (standing === "silent") {
        task.error = `worker ${attempt.worker} stopped sending heartbeats`;
        this.#suspect(task, attempt);
      } else if (attempt.standing === "silent") clearSuspicion(task, attempt);
      if (standing === "late" && attempt.standing === "on-time") {
        const { deadlineMs } = this.record.rules;
        task.error = `missed its deadline of ${formatDuration(deadlineMs)}`;
        if (task.missedDeadlineMs !== deadlineMs) this.record.missedDeadlines++;
        task.missedDeadlineMs = deadlineMs;
      }
      attempt.standing = standing;
      this.#listener.changed(this, task.number);
    }
    this.#updateState(task, nowMs);
  }

  /** Gives every failed task a fresh set of attempts, and says how many there were. */
  retry(nowMs: number): number {
    const failed = [...this.tasks.failed.values()];
    for (const task of failed) {
      task.used = 0;
      this.#move(task, "open", nowMs);
    }
    return failed.length;
  }

  /** Takes a new input of `total` packages while none is assigned. Done ones stay done, unless they have `changed`. */
  revise(total: number, changed: (number: number) => boolean, nowMs: number): void {
    const { record } = this;
    const meanMs = meanTaskMs(record) ?? 0;
    for (let number = 1; number < record.next; number++) {
      if (number <= total && !changed(number)) continue;
      const task = this.task(number);
      if (!task) record.done--;
      else this.#leave(task);
      if (number <= total) this.#enter(task ?? newTask(number, nowMs));
      this.#listener.changed(this, number);
    }
    Object.assign(record, { total, next: Math.min(record.next, total + 1), doneMs: meanMs * record.done });
    this.#listener.changed(this);
  }

  /** For published tasks, which expire one by one. */
  forgetFailures(beforeMs: number): void {
    for (const { number, sinceMs } of this.tasks.failed.values()) {
      if (sinceMs >= beforeMs) continue;
      this.tasks.failed.delete(number);
      this.record.expiredFailures++;
      this.#listener.changed(this, number);
    }
  }

  cancel(nowMs: number): void {
    this.record.phase = "cancelled";
    this.#listener.changed(this);
    for (const task of [...this.tasks.open.values(), ...this.tasks.assigned.values()]) {
      this.#abortAll(task, "the batch was cancelled");
      this.#move(task, "open", nowMs);
    }
  }

  runningCount(): number {
    let count = 0;
    for (const { attempt } of this.held) if (isRunning(attempt)) count++;
    return count;
  }

  #untouchedReady(): number {
    const { total, next, source } = this.record;
    const earlier = this.earlierStage?.record;
    if (!earlier || source.kind !== "results") return total - next + 1;
    if (source.allAtOnce) return earlier.done === earlier.total ? total - next + 1 : 0;
    return earlier.done - (next - 1 - this.tasks.blocked.size);
  }

  #countFailure(held: HeldAttempt, error: string, nowMs: number): void {
    held.task.error = error;
    countFailure(this.record, error, nowMs);
    this.#listener.attemptCounted(held, "failed");
  }

  /** Only an attempt that had its worker to itself is blamed for that worker's end. */
  #suspect(task: Task, attempt: Attempt): void {
    if (attempt.shared) refund(task, attempt);
    task.suspectBehind = this.record.total;
    if (this.#reopened.delete(task)) this.#suspects.add(task);
  }

  #openNext(nowMs: number): Task | undefined {
    const { source } = this.record;
    const inStep = source.kind === "results" && !source.allAtOnce ? this.earlierStage : undefined;
    while (this.#untouchedReady() > 0) {
      const number = this.record.next++;
      const task = newTask(number, nowMs);
      if (!inStep || inStep.isDone(number)) return task;
      this.#move(task, "blocked", nowMs);
    }
    return undefined;
  }

  #updateState(task: Task, nowMs: number): void {
    const state = stateOf(task, this.record.rules, speculationThresholdMs(this.record), nowMs);
    if (state === task.state) return;
    this.#move(task, state, nowMs);
    if (state !== "failed") return;
    const error = task.error ?? "it has no attempts left";
    if (task.attempts.length > 0) {
      for (const held of this.held) if (held.task === task) this.#countFailure(held, error, nowMs);
    }
    this.#abortAll(task, "the last attempt's deadline has passed");
    this.#listener.taskFailed(this, task.number, error);
    task.error = undefined;
  }

  #move(task: Task, state: Task["state"], nowMs: number): void {
    this.#leave(task);
    task.state = state;
    task.sinceMs = nowMs;
    this.#enter(task);
    this.#listener.changed(this, task.number);
  }

  #enter(task: Task): void {
    this.tasks[task.state].set(task.number, task);
    if (task.state === "open") (task.suspectBehind === undefined ? this.#reopened : this.#suspects).add(task);
  }

  #leave(task: Task): void {
    this.tasks[task.state].delete(task.number);
    this.#reopened.delete(task);
    this.#suspects.delete(task);
  }

  #hold(task: Task, attempt: Attempt): HeldAttempt {
    const held = { id: `${this.record.id}.${task.number}.${attempt.number}`, batch: this, task, attempt };
    this.held.add(held);
    return held;
  }

  #endAttempt(held: HeldAttempt, abort?: string): void {
    held.task.attempts = held.task.attempts.filter((attempt) => attempt !== held.attempt);
    this.held.delete(held);
    this.#listener.attemptEnded(held, abort);
  }

  #abortAll(task: Task, reason: string): void {
    if (task.attempts.length === 0) return;
    for (const held of this.held) if (held.task === task) this.#endAttempt(held, reason);
  }
}

function newTask(number: number, nowMs: number): Task {
  return { number, state: "open", sinceMs: nowMs, started: 0, used: 0, attempts: [], lastDeadlineAtMs: 0 };
}

function refund(task: Task, attempt: Attempt): void {
  if (!attempt.refunded) task.used = Math.max(0, task.used - 1);
  attempt.refunded = true;
}

/** A silent attempt has been heard from again, so its worker was only cut off. */
function clearSuspicion(task: Task, attempt: Attempt): void {
  if (attempt.refunded) task.used++;
  attempt.refunded = undefined;
  if (!attempt.alone) task.suspectBehind = undefined;
}

/** The inverse of `HeldAttempt.id`, which still names an attempt after it has ended. */
export function parseAttemptId(id: string): { batch: string; number: number; attempt: number } | undefined {
  const [, batch, number, attempt] = /^([\w-]+)\.(\d{1,15})\.(\d{1,9})$/.exec(id) ?? [];
  return batch === undefined ? undefined : { batch, number: Number(number), attempt: Number(attempt) };
}
