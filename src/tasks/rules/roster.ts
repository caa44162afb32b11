import type { Held } from "./batch.js";
import type { WorkerIdentity } from "./model.js";

export interface Member extends WorkerIdentity {
  seenAtMs: number;
  /** By attempt id. */
  readonly held: Map<string, Held>;
}

/** The workers that have called, and what each holds. */
export class Roster {
  readonly #members = new Map<string, Member>();

  get(workerId: string): Member | undefined {
    return this.#members.get(workerId);
  }

  see({ id, queue, node }: WorkerIdentity, nowMs: number): Member {
    const known = this.#members.get(id);
    const member =
      known?.queue === queue ? known : { id, queue, node, seenAtMs: nowMs, held: known?.held ?? new Map() };
    member.seenAtMs = nowMs;
    this.#members.set(id, member);
    return member;
  }

  of(queue: string): Member[] {
    return [...this.#members.values()].filter((member) => member.queue === queue);
  }

  forget(workerId: string): void {
    this.#members.delete(workerId);
  }

  forgetIdleSince(cutoffMs: number): void {
    for (const { id, seenAtMs, held } of this.#members.values()) {
      if (held.size === 0 && seenAtMs < cutoffMs) this.#members.delete(id);
    }
  }
}
