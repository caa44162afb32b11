export interface Speculation {
  /** Watching starts once this share of a batch is done. 100 turns speculation off. */
  readonly thresholdPercent: number;
  readonly minTimeMs: number;
  readonly multiplier: number;
}

export const NO_SPECULATION: Speculation = { thresholdPercent: 100, minTimeMs: 10_000, multiplier: 2 };

/** How the tasks of one batch are attempted. */
export interface Rules {
  readonly deadlineMs: number;
  readonly maxAttempts: number;
  readonly speculation: Speculation;
}

export interface NumberRange {
  readonly first: number;
  readonly last: number;
}

/** Where payloads come from. A queue's published tasks are kept as one batch that never ends. */
export type Source =
  | { readonly kind: "published" }
  | { readonly kind: "stored" }
  | ({ readonly kind: "range"; readonly packageSize: number } & NumberRange)
  | { readonly kind: "results"; readonly batch: string; readonly allAtOnce: boolean };

export interface BatchPlan {
  readonly id: string;
  readonly name?: string | undefined;
  /** A submission with the key of an earlier batch is answered with that batch. */
  readonly key?: string | undefined;
  readonly pool: string;
  readonly queue: string;
  readonly source: Source;
  readonly rules: Rules;
  readonly finishByMs?: number | undefined;
  /** What the batch was made from, for a submitter that must recognise it again. */
  readonly origin?: Readonly<Record<string, string>> | undefined;
}

/** Completions that had about the same number of attempts beside them. */
export interface Pace {
  done: number;
  totalMs: number;
  totalRunning: number;
}

/** All that is stored of a batch, apart from its unfinished tasks and its bytes. */
export interface BatchRecord extends BatchPlan {
  rules: Rules;
  origin?: BatchPlan["origin"];
  /** Each stored payload begins with a header of this length. */
  headerBytes?: number | undefined;
  readonly createdAtMs: number;
  endedAtMs?: number | undefined;
  phase: "receiving" | "accepted" | "cancelled";
  total: number;
  /** Tasks from this number on are untouched, and cost no memory. Below it, a task is done unless it is listed. */
  next: number;
  done: number;
  /** The summed time of the attempts that won. */
  doneMs: number;
  /** Their mean when watching started. */
  watchedMeanMs?: number | undefined;
  expiredFailures: number;
  /** Both are unset in a batch without a failure, and in one stored by version 0.1.0. */
  failedAttempts?: number | undefined;
  lastFailure?: { readonly atMs: number; readonly cause: string } | undefined;
  discarded: number;
  /** Tasks that have missed the present deadline, however often. */
  missedDeadlines: number;
  speculated: number;
  largestPayloadBytes: number;
  largestResultBytes: number;
  resultBytes: number;
  /** By the binary logarithm of the attempts running. */
  readonly paces: Record<number, Pace>;
}

export interface Attempt {
  readonly number: number;
  readonly worker: string;
  readonly node: string;
  /** The lease request that it answered. */
  readonly requestId: string;
  readonly startedAtMs: number;
  /** The batch's attempts when it started, itself included. */
  readonly running: number;
  readonly deadlineAtMs: number;
  heardAtMs: number;
  /** Its heartbeats could not arrive while the master was away, so it is not judged before this time. */
  graceUntilMs?: number | undefined;
  /** A `late` or `silent` attempt is not counted on, but may still win. */
  standing: "on-time" | "late" | "silent";
  /** Its task is a suspect, so its worker gets no other. */
  alone?: boolean | undefined;
  /** Its worker has run other attempts beside it, so nobody knows which is to blame if that worker dies. */
  shared?: boolean | undefined;
  /** It has been taken out of the task's `used` count. */
  refunded?: boolean | undefined;
}

/** A task that has been touched and is not done. A `blocked` one waits for its package of the earlier stage. */
export interface Task {
  readonly number: number;
  state: "blocked" | "open" | "assigned" | "failed";
  sinceMs: number;
  /** Attempts ever started, and those of them that count towards `maxAttempts`. */
  started: number;
  used: number;
  attempts: Attempt[];
  /** The deadline of the attempt that started last. */
  lastDeadlineAtMs: number;
  /** The length of the deadline that it last missed. */
  missedDeadlineMs?: number | undefined;
  /** When an attempt of a later stage last made way for it. */
  preemptedAtMs?: number | undefined;
  /** Why its last attempt came to nothing. */
  error?: string | undefined;
  /**
   * Set in a *suspect*: a task whose worker died or froze while it ran. Its next attempts run alone on a worker, and
   * wait until the tasks up to this number, which were queued at the time, have started.
   */
  suspectBehind?: number | undefined;
}

export interface WorkerIdentity {
  readonly id: string;
  readonly queue: string;
  /** Served, in this order, while `queue` has no task for it. */
  readonly lowerQueues?: readonly string[] | undefined;
  readonly node: string;
}

export interface StoredBatch {
  readonly record: BatchRecord;
  readonly tasks: readonly Task[];
}
