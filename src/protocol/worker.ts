// What a worker and the embedded task service say to each other; docs/protocol.md describes it in full.
// Every call is a POST of JSON with the worker's token, and may be repeated unchanged, at any of the daemon's URLs,
// after no answer or a 5xx.

export const WORKER_ROUTES = {
  lease: "/v1/worker/lease",
  cancelLease: "/v1/worker/cancel-lease",
  heartbeat: "/v1/worker/heartbeat",
  claimEffect: "/v1/worker/claim-effect",
  finishEffect: "/v1/worker/finish-effect",
  pill: "/v1/worker/pill",
  drained: "/v1/worker/drained",
} as const;

export const LIMITS = {
  /** One payload or result. The results of one request also total no more. */
  bytes: 32 * 1024 * 1024,
  /** Tasks leased, and reports made, in one request. */
  tasksPerRequest: 1000,
  /** The end of a longer error output is kept. */
  errorLength: 4096,
  effectKeyLength: 512,
  /** The longest that the service holds any request. A client's timeout must be longer. */
  waitMs: 30_000,
} as const;

export interface LeasedTask {
  /** Names this attempt in reports, heartbeats and claims. Commands get it as `POOLWRIGHT_ATTEMPT_ID`. */
  readonly attemptId: string;
  /** `POOLWRIGHT_TASK_KEY`: the same for every attempt, and shared with no other task. */
  readonly key: string;
  /** `POOLWRIGHT_TASK_ID`: a package's number in its batch, or another task's in its queue. From 1. */
  readonly number: number;
  /** `POOLWRIGHT_ATTEMPT`, from 1. */
  readonly attempt: number;
  /** `POOLWRIGHT_BATCH`: the id of a package's batch. */
  readonly batch?: string | undefined;
  /** Base64. */
  readonly payload: string;
}

export type Report = { readonly attemptId: string } & (
  | { readonly outcome: "done" /** Base64. */; readonly result: string }
  | { readonly outcome: "failed"; readonly error: string }
  /** Handed back unfinished, through no fault of the task. It uses up no attempt. */
  | { readonly outcome: "released" }
);

/** Delivers reports, takes tasks, or both. Several may be under way at once. */
export interface LeaseRequest {
  /** Unique, at most 64 characters. A repeat is answered with the tasks that the first was given. */
  readonly requestId: string;
  /** Durable once the answer comes. */
  readonly reports?: readonly Report[] | undefined;
  /** The most tasks to take; 0 only reports. */
  readonly max: number;
  /** How long to wait for a first task. A request with reports never waits. */
  readonly waitMs?: number | undefined;
}

export interface LeaseAnswer {
  readonly tasks: readonly LeasedTask[];
  /** The attempts among the reports whose result was not taken, because the task already had one or is gone. */
  readonly discarded: readonly string[];
}

/**
 * For a worker that gives up on a lease request, as after a pill. The tasks that the request was given are handed
 * back, and it gets none if it arrives later. The worker must not run them. The answer is `{}`.
 */
export interface CancelLeaseRequest {
  readonly requestId: string;
}

/**
 * A worker that holds attempts keeps one of these open, and sends the next as soon as it is answered. The service
 * holds it for the heartbeat interval, but answers at once when any attempt of the worker is to be aborted, also
 * one leased after the heartbeat was sent. An attempt that three intervals' heartbeats leave out is reopened.
 */
export interface HeartbeatRequest {
  /** Every attempt that is running or whose report is unanswered, except those already aborted. */
  readonly attemptIds: readonly string[];
}

export interface HeartbeatAnswer {
  /** Stop these at once; they need no report. Ids that the worker does not hold are ignored. */
  readonly abort: readonly { readonly attemptId: string; readonly reason: string }[];
}

/** The first half of `once`. A key is claimed within the attempt's batch; outside a batch, within its task. */
export interface ClaimEffectRequest {
  readonly attemptId: string;
  readonly key: string;
  /** Unique to this call of `once`, at most 64 characters, so that a repeated request finds its own claim. */
  readonly claimId: string;
}

export interface ClaimEffectAnswer {
  /**
   * - `granted`: act, then finish the claim.
   * - `done`: it has been done; skip it.
   * - `unfinished`: another claimed it and may have acted; skip it. The batch's status lists it.
   * - `aborted`: this attempt is over, and must neither act nor go on.
   */
  readonly claim: "granted" | "done" | "unfinished" | "aborted";
}

/** `failed` frees the key, so that a later attempt acts. The answer is `{}`. */
export interface FinishEffectRequest extends ClaimEffectRequest {
  readonly outcome: "done" | "failed";
}
