import { messageOf } from "../model/problems.js";
import type { Clock } from "../ports/clock.js";
import type { HeartbeatAnswer } from "../protocol/worker.js";
import { UnavailableError } from "./errors.js";
import { GroupCommit } from "./group-commit.js";
import { LongPolls } from "./long-polls.js";
import { RecentSet } from "./recent-set.js";
import type { Batch, HeldAttempt } from "./rules/batch.js";
import type { WorkerIdentity } from "./rules/model.js";
import { progressOf } from "./rules/progress.js";
import type { BatchProgress } from "./rules/status.js";
import { TaskQueues } from "./rules/task-queues.js";
import type { TaskSettings } from "./settings.js";
import type { Changes, TaskStore } from "./store/store.js";

const REMEMBERED_IDS = 20_000;

export type TaskEvent =
  | {
      readonly type: "task-failed";
      readonly batch: string;
      readonly pool: string;
      readonly number: number;
      readonly error: string;
    }
  | { readonly type: "batch-ended"; readonly progress: BatchProgress }
  | { readonly type: "warning"; readonly message: string };

export interface SessionParts {
  readonly store: TaskStore;
  readonly clock: Clock;
  readonly settings: () => TaskSettings;
  readonly onEvent: (event: TaskEvent) => void;
  /** Workers know their node by its id, which on some clusters is a UUID. */
  readonly nodeNameOf?: ((id: string) => string | undefined) | undefined;
}

export interface WantedLease {
  readonly worker: WorkerIdentity;
  readonly requestId: string;
  readonly max: number;
  /** A worker whose pill is stored gets nothing, also before the pill has reached it. */
  readonly hasPill?: ((workerId: string) => boolean) | undefined;
}

/**
 * One unbroken stretch as the master: the queues in memory, and the store that follows them. No answer leaves before what
 * it tells is durable, so after a failed write the whole session is dropped, and the next starts from the store.
 */
export class MasterSession {
  readonly queues: TaskQueues;
  readonly store: TaskStore;
  readonly settings: () => TaskSettings;
  readonly nodeNameOf: SessionParts["nodeNameOf"];
  readonly commits = new GroupCommit((changes) => this.#write(changes));
  /** By the list of queues that they ask of. */
  readonly leases = new LongPolls<WantedLease, HeldAttempt[]>();
  /** By worker. */
  readonly heartbeats = new LongPolls<object, HeartbeatAnswer>();
  readonly reportedAttempts = new RecentSet(REMEMBERED_IDS);
  readonly cancelledRequests = new RecentSet(REMEMBERED_IDS);
  readonly endedWorkers = new RecentSet(REMEMBERED_IDS);
  /** Publications with a key that are being stored, by queue and key. */
  readonly publications = new Map<string, Promise<number>>();
  readonly beganAtMs: number;
  /** Fixed for the session: a longer one would make every attempt read as silent. */
  readonly heartbeatIntervalMs: number;
  /** Wall time that does not jump, so that setting the clock misses no deadline. */
  readonly nowMs: () => number;
  #ending: UnavailableError | undefined;

  static async begin(parts: SessionParts): Promise<MasterSession> {
    const session = new MasterSession(await parts.store.takeOver(), parts);
    session.queues.restore(await parts.store.load(), session.nowMs());
    for (const batch of session.queues.batches()) if (batch.state === "receiving") session.remove(batch);
    return session;
  }

  private constructor(
    readonly number: number,
    { store, clock, settings, onEvent, nodeNameOf }: SessionParts,
  ) {
    const offsetMs = clock.nowMs() - clock.monotonicMs();
    this.nowMs = () => Math.round(offsetMs + clock.monotonicMs());
    this.beganAtMs = this.nowMs();
    this.store = store;
    this.settings = settings;
    this.nodeNameOf = nodeNameOf;
    this.heartbeatIntervalMs = settings().tasks.heartbeatIntervalMs;
    // If the write fails, the next session comes to the same event again.
    const tellOnceStored = (event: TaskEvent): void =>
      void this.commits.durable().then(
        () => onEvent(event),
        () => {},
      );
    this.queues = new TaskQueues(this.heartbeatIntervalMs, {
      changed: (batch, number) => this.commits.touch(batch, number),
      attemptEnded: ({ id, attempt }, reason) => {
        if (reason === undefined) return;
        for (const [, answer] of this.heartbeats.in(attempt.worker)) answer({ abort: [{ attemptId: id, reason }] });
      },
      taskFailed: ({ record: { id, pool } }, number, error) => {
        this.commits.next.blobs.errors.push({
          batch: id,
          number,
          attempt: 0,
          atMs: this.nowMs(),
          bytes: Buffer.from(error),
        });
        tellOnceStored({ type: "task-failed", batch: id, pool, number, error });
      },
      batchEnded: (batch) => tellOnceStored({ type: "batch-ended", progress: progressOf(batch, this.nowMs()) }),
    });
  }

  /** Why the session is over, once it is. */
  get ending(): UnavailableError | undefined {
    return this.#ending;
  }

  /** Resolves once the store holds all that memory does. */
  async durable(): Promise<void> {
    await this.commits.durable();
    if (this.#ending) throw this.#ending;
  }

  remove(batch: Batch): void {
    this.queues.remove(batch);
    this.commits.next.removedBatches.push(batch.record.id);
  }

  end(cause: string): void {
    this.#ending ??= new UnavailableError(cause);
    this.leases.dismiss(() => true);
    this.heartbeats.dismiss(() => true);
  }

  async #write(changes: Changes): Promise<void> {
    if (this.#ending) throw this.#ending;
    try {
      await this.store.commit(this.number, changes);
    } catch (error) {
      this.end(`cannot write to ${this.store.label}: ${messageOf(error)}`);
      throw this.#ending;
    }
  }
}
