import pLimit from "p-limit";
import type { ScalerParts } from "../api.js";
import type { Instant } from "../time.js";
import { Memory } from "./memory.js";
import { parseState, type StoredState } from "./stored-state.js";

/** Keeps the scaler's memory and the store in step. */
export class Keeper {
  memory: Memory | undefined;
  readonly #parts: ScalerParts;
  /** A control may arrive while an iteration is writing. */
  readonly #inTurn = pLimit(1);
  #revision = 0;
  #inDoubt = true;
  /** The last write, if it was rejected. It may have been applied all the same. */
  #unconfirmed: StoredState | undefined;

  constructor(parts: ScalerParts) {
    this.#parts = parts;
  }

  /** The memory, unless the store must be read first. */
  get current(): Memory | undefined {
    return this.#inDoubt ? undefined : this.memory;
  }

  /** Another daemon may have written since we last did. */
  doubt(): void {
    this.#inDoubt = true;
  }

  /** Reads the store, and starts from it unless it is as we left it. A damaged value is set aside. */
  async load(warn: (message: string) => void): Promise<Memory> {
    const { store, clock, dryRun } = this.#parts;
    let { revision, value } = await store.read();
    const state = parseState(value);
    const isDamaged = !state && value !== undefined;
    if (isDamaged) {
      const where = dryRun ? "ignored" : `set aside as ${await store.setAside()}`;
      warn(`The stored state is damaged and was ${where}. Going on from what the cluster shows`);
      ({ revision } = await store.read());
    }
    // With nothing usable in the store, what we remember is the best that there is.
    if (this.memory && !state) this.memory.dirty = true;
    else if (!this.memory || (revision !== this.#revision && !this.#isOurs(state))) {
      this.memory = new Memory(state, clock.nowMs(), clock.monotonicMs());
    }
    this.#revision = revision;
    this.#inDoubt = false;
    this.#unconfirmed = undefined;
    return this.memory;
  }

  save(memory: Memory, instant: Instant): Promise<void> {
    return this.#inTurn(async () => {
      const { store, lease } = this.#parts;
      if (memory !== this.current || !lease.isHeld()) throw new Error("this daemon may no longer be the leader");
      const state = memory.toStored(instant);
      memory.dirty = false;
      try {
        this.#revision = await store.write(state, this.#revision);
      } catch (error) {
        memory.dirty = true;
        this.#unconfirmed = state;
        this.doubt();
        throw error;
      }
      memory.savedAtMs = instant.nowMs;
      for (const { id, pill } of state.workers) {
        const worker = pill && memory.ledger.get(id);
        if (worker) worker.pillStored = true;
      }
    });
  }

  #isOurs(state: StoredState | undefined): boolean {
    return JSON.stringify(state) === JSON.stringify(parseState(this.#unconfirmed));
  }
}
