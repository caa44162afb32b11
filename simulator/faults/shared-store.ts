import type { Judge } from "./judge.js";
import type { FaultWorld } from "./world.js";

const LEASE_TTL_TICKS = 15;

/** The lease and the store, which all daemons share. */
export class SharedStore {
  /** The stored state, as JSON. */
  text: string | undefined;
  readonly setAside: string[] = [];
  #revision = 0;
  #holder: object | undefined;
  #expiresAtMs = 0;

  constructor(
    private readonly world: FaultWorld,
    private readonly judge: Judge,
  ) {}

  read(): { revision: number; value: unknown } {
    if (this.world.happens("storeErrors")) throw new Error("the store is down");
    this.judge.stateRead();
    const isJson = this.text?.endsWith("}");
    return { revision: this.#revision, value: this.text && isJson ? JSON.parse(this.text) : this.text };
  }

  write(value: object, revision: number): number {
    if (this.world.happens("storeErrors")) throw new Error("the store is down");
    if (revision !== this.#revision) throw new Error("the state has changed since it was read");
    this.replace(JSON.stringify(value));
    this.judge.stored(value);
    if (this.world.happens("storeLostReplies")) throw new Error("the store's reply was lost");
    return this.#revision;
  }

  replace(text: string | undefined): void {
    this.text = text;
    this.#revision++;
  }

  damage(): void {
    this.replace('{"version":1,"savedAt');
    this.judge.stateDamaged = true;
  }

  keepCopy(): string {
    if (!this.judge.stateDamaged) this.judge.violated("state", `the scaler cannot read its own state: ${this.text}`);
    return `copy ${this.setAside.push(this.text ?? "")}`;
  }

  holds(daemon: object): boolean {
    return this.#holder === daemon && this.world.nowMs < this.#expiresAtMs;
  }

  /** Takes the lease if it is free, or renews it. */
  claim(daemon: object): boolean {
    const { nowMs, setup } = this.world;
    if (this.world.happens("leaseErrors") || (this.#holder !== daemon && nowMs < this.#expiresAtMs)) return false;
    this.#holder = daemon;
    this.#expiresAtMs = nowMs + LEASE_TTL_TICKS * setup.tickMs;
    return true;
  }

  /** As when a daemon restarts on its own state folder. */
  release(daemon: object): void {
    if (this.#holder === daemon) this.#expiresAtMs = 0;
  }
}
