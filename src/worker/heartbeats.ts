import { type HeartbeatAnswer, type HeartbeatRequest, LIMITS, WORKER_ROUTES } from "../protocol/worker.js";
import { pause } from "./backoff.js";
import type { DaemonLink } from "./daemon-link.js";

const TIMEOUT_MS = LIMITS.waitMs + 5_000;
/** The service paces heartbeats by holding them; this keeps one that does not from being flooded. */
const SHORTEST_GAP_MS = 10;

/** Tells the service which attempts this worker holds, and aborts those that have lost. */
export class Heartbeats {
  readonly #link: DaemonLink;
  readonly #onRefusal: (error: unknown) => void;
  readonly #held = new Map<string, AbortController>();
  readonly #closing = new AbortController();
  #isSending = false;

  constructor(link: DaemonLink, onRefusal: (error: unknown) => void) {
    this.#link = link;
    this.#onRefusal = onRefusal;
  }

  hold(attemptId: string): AbortSignal {
    const attempt = new AbortController();
    this.#held.set(attemptId, attempt);
    if (!this.#isSending)
      this.#sendWhileHolding().catch((error) => this.#closing.signal.aborted || this.#onRefusal(error));
    return attempt.signal;
  }

  /** Once its report has been answered. */
  drop(attemptId: string): void {
    this.#held.delete(attemptId);
  }

  close(): void {
    this.#closing.abort();
  }

  async #sendWhileHolding(): Promise<void> {
    this.#isSending = true;
    const { signal } = this.#closing;
    while (this.#held.size > 0) {
      const { abort } = await this.#link.requestUntilAnswered<HeartbeatAnswer>({
        route: WORKER_ROUTES.heartbeat,
        body: { attemptIds: [...this.#held.keys()] } satisfies HeartbeatRequest,
        isAnswer: (answer) => Array.isArray(answer.abort),
        timeoutMs: TIMEOUT_MS,
        signal,
      });
      for (const { attemptId, reason } of abort) {
        this.#held.get(attemptId)?.abort(new Error(reason));
        this.#held.delete(attemptId);
      }
      await pause(SHORTEST_GAP_MS, signal);
    }
    this.#isSending = false;
  }
}
