import type { Problem } from "../../src/model/problems.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { Activity, QueueFigures, QueueReading, Queues } from "../../src/ports/queues.js";
import type { View } from "../scenario/scenario.js";
import type { WorldPool } from "../world/state.js";
import type { World } from "../world/world.js";

/** RabbitMQ gathers its statistics this often, and its management API serves them this much later. */
const SAMPLE_INTERVAL_MS = 5000;
const LAG_MS = 10_000;

const IDLE: Activity = { tasks: 0, busyForMs: undefined };
const EMPTY: Counts = { kind: "known", ready: 0, inFlight: 0, published: 0, completed: 0, lagMs: LAG_MS };

export interface Counts extends QueueFigures {
  readonly inFlight: number;
  readonly published: number;
  readonly completed: number;
}

/** The world's queues, as the embedded task service or RabbitMQ would report them. */
export class SimulatedQueues implements Queues {
  /** By pool index, oldest sample first. */
  private readonly samples: Counts[][] = [];

  constructor(
    private readonly world: World,
    private readonly view: View,
  ) {
    if (view === "rabbitmq") world.at(world.nowMs, () => this.sample());
  }

  async read(pools: readonly PoolSpec[]): Promise<ReadonlyMap<string, QueueReading>> {
    const readings = new Map<string, QueueReading>();
    for (const { name, queue } of pools) {
      const pool = this.world.pools.get(name);
      if (!pool) readings.set(name, { kind: "missing", cause: `there is no queue ${queue}` });
      else readings.set(name, withCap(pool, this.view === "embedded" ? this.withActivity(pool) : this.counts(pool)));
    }
    return readings;
  }

  /** The figures without activity, which is all that a peer reads. */
  counts(pool: WorldPool): Counts {
    if (this.view === "embedded") return countsNow(pool, undefined);
    return this.samples.at(-1 - LAG_MS / SAMPLE_INTERVAL_MS)?.[pool.index] ?? EMPTY;
  }

  redelivers(): boolean {
    return true;
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const readings = [...(await this.read(pools)).values()];
    return readings.flatMap((reading) =>
      reading.kind === "known" ? [] : [{ severity: "error", message: reading.cause }],
    );
  }

  async close(): Promise<void> {}

  private withActivity(pool: WorldPool): QueueFigures {
    const { workers, backlog, inFlight, published, completed } = pool;
    const activity = new Map<string, Activity>();
    for (const { id, up, attempts } of workers) {
      const oldest = attempts[0];
      if (oldest) activity.set(id, { tasks: attempts.length, busyForMs: this.world.nowMs - oldest.startedAtMs });
      else if (up) activity.set(id, IDLE);
    }
    return {
      kind: "known",
      ready: backlog.size,
      inFlight,
      published,
      completed,
      activity,
      listsAllWorkers: true,
      oldestReadyMs: this.world.oldestWaitMs(pool),
    };
  }

  private sample(): void {
    this.samples.push(Array.from(this.world.pools.values(), (pool) => countsNow(pool, LAG_MS)));
    if (this.samples.length > LAG_MS / SAMPLE_INTERVAL_MS + 1) this.samples.shift();
    this.world.at(this.world.nowMs + SAMPLE_INTERVAL_MS, () => this.sample());
  }
}

function withCap({ spec: { cap } }: WorldPool, figures: QueueFigures): QueueFigures {
  return cap && !cap.hidden ? { ...figures, cap: { ...cap, cause: "the scenario gives its queue a cap" } } : figures;
}

function countsNow({ backlog, inFlight, published, completed }: WorldPool, lagMs: number | undefined): Counts {
  return { kind: "known", ready: backlog.size, inFlight, published, completed, lagMs };
}
