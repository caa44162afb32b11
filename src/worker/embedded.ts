import { randomUUID } from "node:crypto";
import { formatDuration } from "../model/format.js";
import { messageOf } from "../model/problems.js";
import {
  type CancelLeaseRequest,
  type LeaseAnswer,
  type LeasedTask,
  type LeaseRequest,
  type Report,
  WORKER_ROUTES,
} from "../protocol/worker.js";
import { type AttemptHandler, type Outcome, runAttempt, WorkerFault } from "./attempt.js";
import { DaemonLink } from "./daemon-link.js";
import { once } from "./effects.js";
import type { Environment } from "./environment.js";
import { Heartbeats } from "./heartbeats.js";
import type { Intake } from "./intake.js";
import { warn } from "./log.js";

const WAIT_MS = 15_000;
/** Room for the wait, or for the largest payload and result on a slow network. */
const LEASE_TIMEOUT_MS = 30_000;
const CANCEL_TIMEOUT_MS = 5_000;
const ABORT_GRACE_MS = 30_000;

export interface EmbeddedOptions {
  readonly env: Environment;
  readonly concurrency: number;
  /** How long a handler may go on after its attempt was aborted. */
  readonly abortGraceMs?: number | undefined;
}

/** Runs tasks of the daemon's own task service. */
export class EmbeddedConsumer {
  readonly #handler: AttemptHandler;
  readonly #intake: Intake;
  readonly #options: EmbeddedOptions;
  readonly #link: DaemonLink;
  readonly #heartbeats: Heartbeats;

  constructor(handler: AttemptHandler, intake: Intake, options: EmbeddedOptions) {
    this.#handler = handler;
    this.#intake = intake;
    this.#options = options;
    this.#link = new DaemonLink(options.env);
    this.#heartbeats = new Heartbeats(this.#link, (refusal) => intake.fail(refusal));
  }

  /** Resolves when the intake has closed and every result has been delivered. */
  async run(): Promise<void> {
    const slot = (): Promise<void> => this.#runSlot().catch((error) => this.#intake.fail(error));
    await Promise.all(Array.from({ length: this.#options.concurrency }, slot));
    this.#heartbeats.close();
    this.#link.close();
  }

  async #runSlot(): Promise<void> {
    while (!this.#intake.closed.aborted) {
      let task = await this.#waitForTask();
      while (task) {
        const report = await this.#attempt(task);
        task = report && (await this.#reportAndLease(report));
      }
    }
  }

  async #waitForTask(): Promise<LeasedTask | undefined> {
    const requestId = randomUUID();
    try {
      return await this.#lease({ requestId, max: 1, waitMs: WAIT_MS }, this.#intake.closed);
    } catch (error) {
      if (!this.#intake.closed.aborted) throw error;
      // A task may be on its way. If the daemon cannot be told, it reopens the task when this worker has ended.
      const body: CancelLeaseRequest = { requestId };
      const cancel = { route: WORKER_ROUTES.cancelLease, body, timeoutMs: CANCEL_TIMEOUT_MS };
      await this.#link.request(cancel).catch(() => {});
      return undefined;
    }
  }

  async #reportAndLease(report: Report): Promise<LeasedTask | undefined> {
    try {
      return await this.#lease({
        requestId: randomUUID(),
        reports: [report],
        max: this.#intake.closed.aborted ? 0 : 1,
      });
    } finally {
      this.#heartbeats.drop(report.attemptId);
    }
  }

  async #lease(body: LeaseRequest, signal?: AbortSignal): Promise<LeasedTask | undefined> {
    const { tasks } = await this.#link.requestUntilAnswered<LeaseAnswer>({
      route: WORKER_ROUTES.lease,
      body,
      isAnswer: (answer) => Array.isArray(answer.tasks),
      timeoutMs: LEASE_TIMEOUT_MS,
      signal,
    });
    return tasks[0];
  }

  /** An aborted attempt needs no report. */
  async #attempt(task: LeasedTask): Promise<Report | undefined> {
    const { attemptId } = task;
    const signal = this.#heartbeats.hold(attemptId);
    if (!(await this.#intake.isStillOpen())) return { attemptId, outcome: "released" };
    const outcome = signal.aborted ? ({ kind: "aborted" } as const) : await this.#runHandler(task, signal);
    switch (outcome.kind) {
      case "done":
        return { attemptId, outcome: "done", result: outcome.result.toString("base64") };
      case "failed":
        return { attemptId, outcome: "failed", error: outcome.error };
      case "fault":
        this.#intake.fail(outcome.fault);
        return { attemptId, outcome: "released" };
      case "aborted":
        warn(`attempt ${task.attempt} at task ${task.number} was aborted: ${messageOf(signal.reason)}`);
        return undefined;
    }
  }

  /** A handler that hangs would keep its slot for ever while the scaler saw it as free, so the worker ends instead. */
  #runHandler({ attemptId, number, payload, ...task }: LeasedTask, signal: AbortSignal): Promise<Outcome> {
    const graceMs = this.#options.abortGraceMs ?? ABORT_GRACE_MS;
    const running = runAttempt(this.#handler, {
      ...task,
      attemptId,
      id: String(number),
      payload: Buffer.from(payload, "base64"),
      signal,
      once: (key, effect) => once(this.#link, attemptId, key, effect),
    });
    return new Promise((resolve) => {
      running.then(resolve);
      signal.addEventListener("abort", () => {
        const fault = new WorkerFault(`task ${number} still runs ${formatDuration(graceMs)} after its signal aborted`);
        const timer = setTimeout(resolve, graceMs, { kind: "fault", fault });
        running.then(() => clearTimeout(timer));
      });
    });
  }
}
