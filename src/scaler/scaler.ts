import { InputError, messageOf } from "../model/problems.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Control, PoolStatus, Scaler, ScalerParts, Status } from "./api.js";
import { collect } from "./collect.js";
import type { Context } from "./context.js";
import { applyControl } from "./controls.js";
import { Iterations } from "./iteration.js";
import { Keeper } from "./keeper.js";
import type { Memory } from "./memory.js";
import type { ScalerSettings } from "./settings.js";
import { poolStatuses } from "./status.js";
import { takeSnapshot } from "./take-snapshot.js";
import { Warnings } from "./warnings.js";

export function createScaler(parts: ScalerParts): Scaler {
  return new LeadingScaler(parts);
}

/** Runs iterations for as long as it holds the lease, and answers for them in between. */
class LeadingScaler implements Scaler {
  readonly #parts: ScalerParts;
  readonly #keeper: Keeper;
  readonly #iterations: Iterations;
  readonly #warnings: Warnings;
  #settings: ScalerSettings;
  /** Of the last iteration that saw the cluster. */
  #seen: Context | undefined;
  #pools: PoolStatus[] | undefined;

  constructor(parts: ScalerParts) {
    this.#parts = parts;
    this.#settings = parts.settings;
    this.#keeper = new Keeper(parts);
    this.#iterations = new Iterations(this.#keeper);
    this.#warnings = new Warnings((type, message) => parts.onEvent({ type, message, atMs: parts.clock.nowMs() }));
  }

  async iterate(): Promise<void> {
    const { clock } = this.#parts;
    const memory = (this.#leads() && this.#keeper.current) || (await this.#takeOver());
    const context = memory && this.#contextFor(memory);
    const collected = context && (await collect(context));
    if (!collected) {
      // Evidence must be unbroken.
      for (const pool of memory?.pools.values() ?? []) pool.orphanedSinceMs = undefined;
      this.#warnings.sweep();
      return;
    }
    await this.#iterations.run(context, collected);
    this.#seen = context;
    this.#pools = undefined;
    this.#warnings.sweep();
    const durationMs = clock.monotonicMs() + context.memory.clockOffsetMs - context.nowMs;
    context.emit({ type: "iterated", durationMs, readings: collected.readings });
  }

  snapshot(): Snapshot | undefined {
    return this.#seen && takeSnapshot(this.#seen, "open");
  }

  status(): Status {
    const seen = this.#seen;
    const { dryRun, planner } = this.#parts;
    if (seen) {
      const plan = (): ReturnType<typeof planner> => planner(takeSnapshot(seen, dryRun ? "open" : "grow-only"));
      this.#pools ??= poolStatuses(seen, (!dryRun && this.#iterations.plan) || plan());
    }
    return {
      role: dryRun ? "dry-run" : this.#leads() ? "leader" : "standby",
      iteratedAtMs: seen?.wallMs ?? null,
      paused: seen?.memory.paused ?? false,
      killBudgetMs: Number.isFinite(this.#settings.forceKillBudget) ? (seen?.memory.killBudgetMs ?? 0) : null,
      warnings: this.#warnings.list(),
      pools: this.#pools ?? [],
    };
  }

  async control(control: Control): Promise<void> {
    const memory = this.#keeper.current;
    if (this.#parts.dryRun) throw new InputError("This daemon is a dry run, and changes nothing");
    if (!memory || memory !== this.#seen?.memory || !this.#leads()) {
      throw new Error("This daemon does not lead, or has not read its state and the cluster yet");
    }
    const context = this.#contextFor(memory);
    applyControl(context, control);
    this.#iterations.gatekeeper.open();
    this.#iterations.plan = undefined;
    this.#pools = undefined;
    await this.#keeper.save(memory, context);
  }

  configure(settings: ScalerSettings): void {
    this.#settings = settings;
    this.#iterations.gatekeeper.open();
  }

  hasPill(workerId: string): boolean {
    return this.#keeper.memory?.ledger.get(workerId)?.pillStored ?? false;
  }

  reportDrained(workerId: string): void {
    const worker = this.#keeper.memory?.ledger.get(workerId);
    if (worker?.pillStored) worker.drained = true;
  }

  async flush(): Promise<void> {
    const memory = this.#keeper.current;
    if (memory && !this.#parts.dryRun && this.#leads()) await this.#keeper.save(memory, this.#contextFor(memory));
  }

  #leads(): boolean {
    return this.#parts.dryRun || this.#parts.lease.isHeld();
  }

  /** Gets the lease if it can, and then the state. */
  async #takeOver(): Promise<Memory | undefined> {
    this.#keeper.doubt();
    try {
      if (!this.#leads() && !(await this.#parts.lease.acquire())) {
        this.#seen = undefined;
        this.#pools = undefined;
        return undefined;
      }
      return await this.#keeper.load((message) => this.#warnings.raise(message));
    } catch (error) {
      if (error instanceof InputError) throw error;
      this.#warnings.raise("store", `The lease or the state cannot be read, so nothing is done: ${messageOf(error)}`);
      return undefined;
    }
  }

  #contextFor(memory: Memory): Context {
    const parts = this.#parts;
    const wallMs = parts.clock.nowMs();
    return {
      parts,
      memory,
      wallMs,
      nowMs: parts.clock.monotonicMs() + memory.clockOffsetMs,
      settings: this.#settings,
      warnings: this.#warnings,
      emit: (event) => parts.onEvent({ ...event, atMs: wallMs }),
    };
  }
}
