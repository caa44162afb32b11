import { Counter, collectDefaultMetrics, Histogram, Registry } from "prom-client";
import type { Snapshot } from "../model/snapshot.js";
import type { KillCause, ScalerEvent, Status, WorkerEnding } from "../scaler/api.js";
import { gauges, PREFIX } from "./gauges.js";

const KILL_CAUSES: readonly KillCause[] = ["direct", "force-kill", "max-duration", "not-started"];
const ENDINGS: readonly WorkerEnding[] = ["exited", "failed", "lost", "killed", "preempted"];
/** A removed pool's last counts wait this long for a scrape. */
const UNSCRAPED_MS = 15 * 60_000;
/** prom-client's own gauges that are named like counters. Each is the sum of one that stays. */
const MISNAMED = ["handles", "requests", "resources"].map((name) => `nodejs_active_${name}_total`);

/** Counters follow the scaler's events. Gauges are made afresh for each scrape, so none outlives its pool. */
export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #registry = new Registry();
  readonly #plans = this.#counter("plans", "Plans made.", []);
  readonly #started = this.#counter("workers_started", "Workers asked for.", ["pool"]);
  readonly #pilled = this.#counter("workers_pilled", "Workers sent a pill.", ["pool"]);
  readonly #killed = this.#counter("workers_killed", "Workers killed by the scaler.", ["pool", "cause"]);
  readonly #ended = this.#counter("workers_ended", "Workers that have ended.", ["pool", "ending"]);
  readonly #lostWork = this.#counter("lost_work_seconds", "Task time thrown away by kills.", ["pool"]);
  readonly #iterations = new Histogram({
    name: `${PREFIX}iteration_duration_seconds`,
    help: "Time of one iteration.",
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
    registers: [this.#registry],
  });
  /** The pools that have counters, and when each was last counted, unless a scrape has seen that. */
  readonly #unscrapedAtMs = new Map<string, number | undefined>();
  /** Unset where the cluster cannot tell. */
  #blockedJobs: number | undefined;

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
    for (const name of MISNAMED) this.#registry.removeSingleMetric(name);
  }

  observe(event: ScalerEvent): void {
    if (event.type === "iterated") {
      this.#iterations.observe(event.durationMs / 1000);
      this.#blockedJobs = event.blocked?.length;
    }
    if (event.type === "planned") this.#plans.inc();
    if (!("worker" in event)) return;
    const { pool } = event;
    this.#unscrapedAtMs.set(pool, event.atMs);
    if (event.type === "worker-started") this.#started.inc({ pool });
    if (event.type === "worker-pilled") this.#pilled.inc({ pool });
    if (event.type === "worker-ended") this.#ended.inc({ pool, ending: event.ending });
    if (event.type === "worker-killed") {
      this.#killed.inc({ pool, cause: event.cause });
      this.#lostWork.inc({ pool }, Math.max(0, event.lostMs) / 1000);
    }
  }

  /** Gives each pool its counters at zero, so that `increase()` sees a first kill, and drops those of removed pools. */
  followPools({ pools }: Status, nowMs: number): void {
    const present = new Set(pools.map(({ name }) => name));
    for (const pool of present) {
      if (!this.#unscrapedAtMs.has(pool)) this.#unscrapedAtMs.set(pool, undefined);
      for (const [counter, labels] of this.#seriesOf(pool)) counter.inc(labels, 0);
    }
    for (const [pool, countedAtMs] of this.#unscrapedAtMs) {
      if (present.has(pool) || (countedAtMs !== undefined && nowMs - countedAtMs < UNSCRAPED_MS)) continue;
      for (const [counter, labels] of this.#seriesOf(pool)) counter.remove(labels);
      this.#unscrapedAtMs.delete(pool);
    }
  }

  scrape(status: Status, snapshot: Snapshot | undefined, intervalMs: number): Promise<string> {
    this.followPools(status, status.iteratedAtMs ?? 0);
    for (const pool of this.#unscrapedAtMs.keys()) this.#unscrapedAtMs.set(pool, undefined);
    const blockedJobs = status.role === "standby" ? undefined : this.#blockedJobs;
    return Registry.merge([gauges({ status, snapshot, intervalMs, blockedJobs }), this.#registry]).metrics();
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `${PREFIX}${name}_total`, help, labelNames, registers: [this.#registry] });
  }

  *#seriesOf(pool: string): Generator<[Counter, Record<string, string>]> {
    for (const counter of [this.#started, this.#pilled, this.#lostWork]) yield [counter, { pool }];
    for (const cause of KILL_CAUSES) yield [this.#killed, { pool, cause }];
    for (const ending of ENDINGS) yield [this.#ended, { pool, ending }];
  }
}
