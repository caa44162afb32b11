import pLimit from "p-limit";
import { InputError, messageOf } from "../model/problems.js";
import type { Snapshot } from "../model/snapshot.js";
import { nodesNeeded } from "../planner/capacity/nodes-needed.js";
import type { Control, Health, Scaler, ScalerParts, Status } from "./api.js";
import { type Context, currentMs } from "./context.js";
import { applyChange, changeFor, storedWith } from "./controls.js";
import { runIteration } from "./iteration.js";
import type { ScalerSettings } from "./settings.js";
import type { ScalerState } from "./state/scaler-state.js";
import { type Amendment, StateStore } from "./state/state-store.js";
import { Warnings } from "./state/warnings.js";
import { poolStatuses } from "./status.js";
import { takeSnapshot } from "./steps/plan.js";
import { TeamUse } from "./teams.js";

export function createScaler(parts: ScalerParts): Scaler {
  return new LeadingScaler(parts);
}

/** Runs iterations for as long as it holds the lease, and answers for them in between. */
class LeadingScaler implements Scaler {
  readonly #parts: ScalerParts;
  readonly #stateStore: StateStore;
  readonly #warnings: Warnings;
  /** Each control builds on what the last one has left. */
  readonly #oneControlAtATime = pLimit(1);
  #settings: ScalerSettings;
  /** Of the last iteration that saw the cluster. */
  #seen: Context | undefined;
  /** What `status` has worked out from it. */
  #derived: Pick<Status, "pools" | "nodeGroups"> | undefined;

  constructor(parts: ScalerParts) {
    this.#parts = parts;
    this.#settings = parts.settings;
    this.#stateStore = new StateStore(parts);
    this.#warnings = new Warnings((type, message) => parts.onEvent({ type, message, atMs: parts.clock.nowMs() }));
  }

  async iterate(): Promise<void> {
    const state = (this.#leads() && this.#stateStore.current) || (await this.#takeOver());
    if (!state) return;
    const context = this.#contextFor(state);
    const seen = await runIteration(context);
    this.#warnings.sweep(seen ? undefined : ["store", "pools"]);
    if (!seen) return;
    this.#seen = context;
    this.#derived = undefined;
    const durationMs = currentMs(context) - context.nowMs;
    context.emit({ type: "iterated", durationMs, ...seen });
  }

  snapshot(): Snapshot | undefined {
    return this.#seen && takeSnapshot(this.#seen, "open");
  }

  health(): Health {
    const role = this.#parts.dryRun ? "dry-run" : this.#leads() ? "leader" : "standby";
    return { role, warnings: this.#warnings.list() };
  }

  status(): Status {
    const seen = this.#seen;
    const { planner } = this.#parts;
    if (seen && !this.#derived) {
      const snapshot = takeSnapshot(seen, "grow-only");
      const plan = seen.state.plan ?? planner(snapshot);
      const nodeGroups = nodesNeeded(snapshot, plan.outcomes, seen.settings.clearWithinMs);
      this.#derived = { pools: poolStatuses(seen, plan), nodeGroups };
    }
    const state = seen?.state ?? this.#stateStore.current;
    return {
      ...this.health(),
      iteratedAtMs: seen?.wallMs ?? null,
      paused: state?.paused ?? false,
      killBudgetMs: Number.isFinite(this.#settings.forceKillBudget) ? (state?.killBudgetMs ?? 0) : null,
      ...(this.#derived ?? { pools: [] }),
      teams: seen?.settings.teams?.length ? new TeamUse(seen).statuses() : undefined,
    };
  }

  control(control: Control): Promise<void> {
    return this.#oneControlAtATime(async () => {
      if (this.#parts.dryRun) throw new InputError("This daemon is a dry run, and changes nothing");
      if (!this.#leads()) throw new Error("This daemon does not lead");
      const state = this.#stateStore.current ?? (await this.#loadState().catch(refuse("read")));
      if (control.pool !== undefined && state !== this.#seen?.state) {
        throw new Error("This daemon has not seen the cluster yet, so it knows no pools");
      }
      const context = this.#contextFor(state);
      const change = changeFor(context, control);
      const amendment: Amendment = {
        amend: (stored) => storedWith(stored, change),
        onStored: () => applyChange(context, change),
      };
      await this.#stateStore.save(state, context, amendment).catch(refuse("stored"));
      this.#derived = undefined;
    });
  }

  configure(settings: ScalerSettings): void {
    this.#settings = settings;
    this.#stateStore.state?.gate.open();
  }

  hasPill(workerId: string): boolean {
    return this.#stateStore.state?.workers.get(workerId)?.pillStored ?? false;
  }

  reportDrained(workerId: string): void {
    // It is believed even without a pill, which a damaged state may have lost.
    this.#stateStore.state?.workers.get(workerId)?.markDrained();
  }

  async flush(): Promise<void> {
    const state = this.#stateStore.current;
    if (state && !this.#parts.dryRun && this.#leads()) await this.#stateStore.save(state, this.#contextFor(state));
  }

  #leads(): boolean {
    return this.#parts.dryRun || this.#parts.lease.isHeld();
  }

  /** Gets the lease if it can, and then the state. */
  async #takeOver(): Promise<ScalerState | undefined> {
    this.#stateStore.markStale();
    this.#stateStore.state?.resetOrphanEvidence();
    try {
      if (!this.#leads() && !(await this.#parts.lease.acquire())) {
        this.#seen = undefined;
        this.#derived = undefined;
        this.#warnings.sweep();
        return undefined;
      }
      return await this.#loadState();
    } catch (error) {
      if (error instanceof InputError) throw error;
      this.#warnings.raise("store", `The lease or the state cannot be read, so nothing is done: ${messageOf(error)}`);
      this.#warnings.sweep([]);
      return undefined;
    }
  }

  #loadState(): Promise<ScalerState> {
    return this.#stateStore.load((message) => this.#warnings.raise(message));
  }

  #contextFor(state: ScalerState): Context {
    const parts = this.#parts;
    const wallMs = parts.clock.nowMs();
    return {
      parts,
      state,
      wallMs,
      nowMs: parts.clock.monotonicMs() + state.clockOffsetMs,
      settings: this.#settings,
      stateStore: this.#stateStore,
      warnings: this.#warnings,
      emit: (event) => parts.onEvent(Object.assign(event, { atMs: wallMs })),
    };
  }
}

function refuse(verb: "read" | "stored"): (error: unknown) => never {
  return (error) => {
    throw new Error(`Nothing was changed, because the state cannot be ${verb}: ${messageOf(error)}`);
  };
}
