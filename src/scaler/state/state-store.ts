import pLimit from "p-limit";
import type { ScalerParts } from "../api.js";
import type { Instant } from "../time.js";
import { ScalerState } from "./scaler-state.js";
import { parseState, type StoredState } from "./stored-state.js";

/** A change that is written with the state, and made to the state in memory only if that write succeeds. */
export interface Amendment {
  amend(stored: StoredState): StoredState;
  /** Called before any later write begins. */
  onStored(): void;
}

/** Loads the scaler's state from the `Store`, and saves it there. */
export class StateStore {
  state: ScalerState | undefined;
  readonly #parts: ScalerParts;
  /** A control may arrive while an iteration is writing. */
  readonly #inTurn = pLimit(1);
  #revision = 0;
  #isStale = true;
  /** The last write, if it was rejected. It may have been applied all the same. */
  #unconfirmed: StoredState | undefined;

  constructor(parts: ScalerParts) {
    this.#parts = parts;
  }

  /** The state, unless the store must be read first. */
  get current(): ScalerState | undefined {
    return this.#isStale ? undefined : this.state;
  }

  /** Another daemon may have written since we last did. */
  markStale(): void {
    this.#isStale = true;
  }

  /** Reads the store, and starts from it unless it is as we left it. A damaged value is set aside. */
  load(warn: (message: string) => void): Promise<ScalerState> {
    return this.#inTurn(() => this.#read(warn));
  }

  async #read(warn: (message: string) => void): Promise<ScalerState> {
    const { store, clock, dryRun } = this.#parts;
    let { revision, value } = await store.read();
    const stored = parseState(value);
    const isDamaged = !stored && value !== undefined;
    if (isDamaged) {
      const where = dryRun ? "ignored" : `set aside as ${await store.setAside()}`;
      warn(`The stored state is damaged and was ${where}. Going on from what the cluster shows`);
      ({ revision } = await store.read());
    }
    // With nothing usable in the store, what we remember is the best that there is.
    if (this.state && !stored) this.state.dirty = true;
    else if (!this.state || (revision !== this.#revision && !this.#isOurs(stored))) {
      this.state = new ScalerState(stored, clock.nowMs(), clock.monotonicMs());
    }
    this.#revision = revision;
    this.#isStale = false;
    this.#unconfirmed = undefined;
    return this.state;
  }

  save(state: ScalerState, instant: Instant, amendment?: Amendment): Promise<void> {
    return this.#inTurn(async () => {
      const { store, lease } = this.#parts;
      if (state !== this.current || !lease.isHeld()) throw new Error("this daemon may no longer be the leader");
      const asItIs = state.toStored(instant);
      const stored = amendment?.amend(asItIs) ?? asItIs;
      state.dirty = false;
      try {
        this.#revision = await store.write(stored, this.#revision);
      } catch (error) {
        state.dirty = true;
        this.#unconfirmed = stored;
        this.markStale();
        throw error;
      }
      amendment?.onStored();
      state.savedAtMs = instant.nowMs;
      for (const { id, pill } of stored.workers) if (pill) state.workers.get(id)?.markPillStored();
    });
  }

  #isOurs(stored: StoredState | undefined): boolean {
    return JSON.stringify(stored) === JSON.stringify(parseState(this.#unconfirmed));
  }
}
