import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { KILL_GRACE_SECONDS } from "./definition.js";
import type { Marathon } from "./marathon.js";

const POLL_MS = 250;
const ADMISSION_TIMEOUT_MS = 2 * KILL_GRACE_SECONDS * 1000;

/** Each delete holds a deployment open until its task has ended. Unpaced, a shrinking pool would reach Marathon's limit. */
export class DeleteGate {
  readonly #marathon: Marathon;
  readonly #limit: number;
  readonly #inTurn = pLimit(1);
  /** Apps whose deletion may still be open. */
  readonly #deleted = new Set<string>();
  /** Those among them that Marathon has yet to answer for, and so may not list. */
  readonly #unanswered = new Set<string>();

  constructor(marathon: Marathon, limit: number) {
    this.#marathon = marathon;
    this.#limit = limit;
  }

  async delete(appId: string): Promise<void> {
    const deadlineMs = performance.now() + ADMISSION_TIMEOUT_MS;
    await this.#inTurn(() => this.#admit(appId, deadlineMs));
    await this.#marathon.delete(appId).finally(() => this.#unanswered.delete(appId));
  }

  async #admit(appId: string, deadlineMs: number): Promise<void> {
    while (this.#deleted.size >= this.#limit && !this.#deleted.has(appId)) {
      if (performance.now() > deadlineMs) throw new Error(`Marathon is still deleting ${this.#limit} earlier workers`);
      const answered = [...this.#deleted].filter((id) => !this.#unanswered.has(id));
      const open = new Set((await this.#marathon.deployments()).flatMap(({ affectedApps }) => affectedApps));
      for (const id of answered) if (!open.has(id)) this.#deleted.delete(id);
      if (this.#deleted.size >= this.#limit) await sleep(POLL_MS);
    }
    this.#deleted.add(appId);
    this.#unanswered.add(appId);
  }
}
