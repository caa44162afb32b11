import { messageOf } from "../model/problems.js";
import { WORKER_ROUTES } from "../protocol/worker.js";
import { pause } from "./backoff.js";
import { DaemonLink } from "./daemon-link.js";
import type { Environment } from "./environment.js";
import { warn } from "./log.js";

const POLL_INTERVAL_MS = 2_000;
const TIMEOUT_MS = 5_000;

/** For clusters that cannot signal, where the pill waits at the daemon. No method rejects. */
export class PillClient {
  readonly #link: DaemonLink;
  readonly #intervalMs: number;
  #isAnswering = true;

  constructor(env: Environment, intervalMs = POLL_INTERVAL_MS) {
    this.#link = new DaemonLink(env);
    this.#intervalMs = intervalMs;
  }

  /** False since a request failed, until one succeeds. */
  get isAnswering(): boolean {
    return this.#isAnswering;
  }

  /** An unreachable daemon is not a pill. */
  async fetchPill(signal?: AbortSignal): Promise<boolean> {
    try {
      const { pill } = await this.#link.request<{ pill: boolean }>({
        method: "GET",
        route: WORKER_ROUTES.pill,
        isAnswer: (body) => typeof body.pill === "boolean",
        timeoutMs: TIMEOUT_MS,
        signal,
      });
      this.#isAnswering = true;
      return pill;
    } catch (error) {
      if (this.#isAnswering && !signal?.aborted) warn(`cannot ask for the pill, so work goes on: ${messageOf(error)}`);
      this.#isAnswering = false;
      return false;
    }
  }

  /** Asks every few seconds, the first time after one interval. False when `signal` aborted first. */
  async awaitPill(signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      await pause(this.#intervalMs, signal);
      if (await this.fetchPill(signal)) return true;
    }
    return false;
  }

  /** Idles, since the cluster would restart a worker that exits. It repeats itself, for a daemon that takes over. */
  async reportDrainedUntil(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#link
        .request({ route: WORKER_ROUTES.drained, body: {}, timeoutMs: TIMEOUT_MS, signal })
        .catch(() => {});
      await pause(this.#intervalMs, signal);
    }
  }

  close(): void {
    this.#link.close();
  }
}
