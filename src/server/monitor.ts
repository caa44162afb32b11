import { DecisionWriter } from "../journal/decisions.js";
import { HistoryWriter } from "../journal/history.js";
import { type Journal, openJournal } from "../journal/journal.js";
import { OtherJobsWriter } from "../journal/other-jobs.js";
import { PoolActions } from "../journal/pool-actions.js";
import { messageOf } from "../model/problems.js";
import type { Scaler, ScalerEvent } from "../scaler/api.js";
import type { ScalerSettings } from "../scaler/settings.js";
import { Metrics } from "./metrics.js";
import { poolDefinitions } from "./pool-definitions.js";

export interface MonitorParts {
  /** Without one, the journal is kept in memory. */
  readonly stateDir: string | undefined;
  /** Those in force now. */
  readonly settings: () => ScalerSettings;
  readonly warn: (message: string) => void;
}

export type ScalerView = Pick<Scaler, "status" | "snapshot">;

/** Feeds the metrics and the journal from the scaler's events. */
export class Monitor {
  readonly metrics = new Metrics();
  readonly journal: Journal;
  readonly poolActions: PoolActions;
  readonly settings: () => ScalerSettings;
  readonly #warn: (message: string) => void;
  readonly #decisions: DecisionWriter;
  readonly #history: HistoryWriter;
  readonly #otherJobs: OtherJobsWriter;
  #warnedAtMs = Number.NEGATIVE_INFINITY;

  /** Throws an `InputError` for a journal of a newer version. */
  constructor({ stateDir, settings, warn }: MonitorParts) {
    this.journal = openJournal(stateDir, warn);
    this.poolActions = new PoolActions(this.journal.actions);
    this.settings = settings;
    this.#warn = warn;
    this.#decisions = new DecisionWriter(this.journal.decisions, this.journal.actions);
    this.#history = new HistoryWriter(this.journal.samples, this.journal.setups);
    this.#otherJobs = new OtherJobsWriter(this.journal.otherJobs);
  }

  /** Never throws: a full disk must not stop the scaling. */
  observe(event: ScalerEvent, scaler: ScalerView): void {
    this.metrics.observe(event);
    this.#write(event.atMs, () => this.#decisions.observe(event));
    // The status of a large cluster costs a plan, so it is asked for only when a sample is due.
    if (event.type !== "iterated" || !this.#history.isDue(event.atMs)) return;
    const { atMs, specs, readings } = event;
    const status = scaler.status();
    const snapshot = scaler.snapshot();
    this.metrics.followPools(status, atMs);
    if (!snapshot) return;
    const seen = { atMs, readings, snapshot, status, settings: this.settings() };
    this.#write(atMs, () => this.#history.observe({ ...seen, definitions: poolDefinitions(specs) }));
    this.#write(atMs, () => this.#otherJobs.observe({ ...event, nodes: snapshot.nodes }));
    this.#write(atMs, () => this.journal.summaries.catchUp());
  }

  close(): void {
    this.journal.close();
  }

  #write(atMs: number, write: () => void): void {
    try {
      write();
    } catch (error) {
      if (Math.abs(atMs - this.#warnedAtMs) < 3_600_000) return;
      this.#warnedAtMs = atMs;
      this.#warn(`Cannot write the decision log and history; scaling goes on: ${messageOf(error)}`);
    }
  }
}
