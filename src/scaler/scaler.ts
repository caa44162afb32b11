import { InputError, messageOf } from "../model/problems.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Control, PoolStatus, Scaler, ScalerParts, Status } from "./api.js";
import type { Context } from "./context.js";
import { applyControl } from "./controls.js";
import { runIteration } from "./iteration.js";
import type { ScalerSettings } from "./settings.js";
import { Keeper } from "./state/keeper.js";
import type { Memory } from "./state/memory.js";
import { Warnings } from "./state/warnings.js";
import { poolStatuses } from "./status.js";
import { takeSnapshot } from "./steps/plan.js";

export function createScaler(parts: ScalerParts): Scaler {
  return new LeadingScaler(parts);
}

/** Runs iterations for as long as it holds the lease, and answers for them in between. */
class LeadingScaler implements Scaler {
  readonly #parts: ScalerParts;
  readonly #keeper: Keeper;
  readonly #warnings: Warnings;
  #settings: ScalerSettings;
  /** Of the last iteration that saw the cluster. */
  #seen: Context | undefined;
  #pools: PoolStatus[] | undefined;

  constructor(parts: ScalerParts) {
    this.#parts = parts;
    this.#settings = parts.settings;
    this.#keeper = new Keeper(parts);
    this.#warnings = new Warnings((type, message) => parts.onEvent({ type, message, atMs: parts.clock.nowMs() }));
  }

  async iterate(): Promise<void> {
    const memory = (this.#leads() && this.#keeper.current) || (await this.#takeOver());
    const context = memory && this.#contextFor(memory);
    const readings = context && (await runIteration(context));
    this.#warnings.sweep();
    if (!readings) return;
    this.#seen = context;
    this.#pools = undefined;
    const durationMs = this.#parts.clock.monotonicMs() + context.memory.clockOffsetMs - context.nowMs;
    context.emit({ type: "iterated", durationMs, readings });
  }

  snapshot(): Snapshot | undefined {
    return this.#seen && takeSnapshot(this.#seen, "open");
  }

  status(): Status {
    const seen = this.#seen;
    const { dryRun, planner } = this.#parts;
    if (seen) this.#pools ??= poolStatuses(seen, seen.memory.plan ?? planner(takeSnapshot(seen, "grow-only")));
    const memory = seen?.memory ?? this.#keeper.current;
    return {
      role: dryRun ? "dry-run" : this.#leads() ? "leader" : "standby",
      iteratedAtMs: seen?.wallMs ?? null,
      paused: memory?.paused ?? false,
      killBudgetMs: Number.isFinite(this.#settings.forceKillBudget) ? (memory?.killBudgetMs ?? 0) : null,
      warnings: this.#warnings.list(),
      pools: this.#pools ?? [],
    };
  }

  async control(control: Control): Promise<void> {
    const memory = this.#keeper.current;
    if (this.#parts.dryRun) throw new InputError("This daemon is a dry run, and changes nothing");
    if (!memory || !this.#leads()) throw new Error("This daemon does not lead, or cannot read its state");
    if (control.pool !== undefined && memory !== this.#seen?.memory) {
      throw new Error("This daemon has not seen the cluster yet, so it knows no pools");
    }
    const context = this.#contextFor(memory);
    applyControl(context, control);
    memory.gatekeeper.open();
    memory.plan = undefined;
    this.#pools = undefined;
    await this.#keeper.save(memory, context);
  }

  configure(settings: ScalerSettings): void {
    this.#settings = settings;
    this.#keeper.memory?.gatekeeper.open();
  }

  hasPill(workerId: string): boolean {
    return this.#keeper.memory?.ledger.get(workerId)?.pillStored ?? false;
  }

  reportDrained(workerId: string): void {
    const worker = this.#keeper.memory?.ledger.get(workerId);
    // It is believed even without a pill, which a damaged state may have lost.
    if (worker) worker.drained = true;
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
    this.#keeper.memory?.loseSight();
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
      keeper: this.#keeper,
      warnings: this.#warnings,
      emit: (event) => parts.onEvent(Object.assign(event, { atMs: wallMs })),
    };
  }
}
