import type { Problem } from "../../src/model/problems.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import type { Activity, QueueFigures, QueueReading, Queues, Staffing } from "../../src/ports/queues.js";
import { mergeReports } from "../../src/queues/pools/merge.js";
import { SharedQueue } from "../../src/queues/pools/shared-queue.js";
import type { View } from "../scenario/scenario.js";
import type { WorldPool, WorldQueue } from "../world/state.js";
import type { World } from "../world/world.js";

/** RabbitMQ gathers its statistics this often, and its management API serves them this much later. */
const SAMPLE_INTERVAL_MS = 5000;
export const LAG_MS = 10_000;

const IDLE: Activity = { tasks: 0, busyForMs: undefined };
const EMPTY: Counts = { kind: "known", ready: 0, inFlight: 0, published: 0, completed: 0, lagMs: LAG_MS };

interface Counts extends QueueFigures {
  readonly inFlight: number;
  readonly published: number;
  readonly completed: number;
}

/** The world's queues, as the embedded task service or RabbitMQ would report them. */
export class SimulatedQueues implements Queues {
  /** Oldest first. */
  private readonly samples: Map<WorldQueue, Counts>[] = [];
  /** The daemon's own rules divide these among their pools. */
  private readonly shared = new Map<WorldQueue, SharedQueue>();

  constructor(
    private readonly world: World,
    private readonly view: View,
  ) {
    for (const { queue } of world.pools.values()) if (queue.pools.length > 1) this.shared.set(queue, new SharedQueue());
    if (view === "rabbitmq") world.at(world.nowMs, () => this.sample());
  }

  async read(
    pools: readonly PoolSpec[],
    staffing?: () => Promise<Staffing | undefined>,
  ): Promise<ReadonlyMap<string, QueueReading>> {
    const parts = new Map<WorldQueue, ReadonlyMap<string, QueueFigures>>();
    for (const [queue, shared] of this.shared) {
      const specs = queue.pools.map(({ spec }) => spec);
      parts.set(queue, shared.divide(this.figuresOf(queue), specs, await staffing?.()));
    }
    const readings = new Map<string, QueueReading>();
    for (const { name, queue: queueName } of pools) {
      const pool = this.world.pools.get(name);
      if (!pool) {
        readings.set(name, { kind: "missing", cause: `there is no queue ${queueName}` });
        continue;
      }
      const reports = pool.served.map((queue) => ({
        reading: parts.get(queue)?.get(name) ?? withCap(pool, this.figuresOf(queue)),
      }));
      readings.set(name, mergeReports(pool.spec, reports));
    }
    return readings;
  }

  /** All that a peer reads: the tasks of the pool's queues, whoever else serves them. */
  counts({ served }: WorldPool): Pick<Counts, "ready" | "inFlight"> {
    const total = { ready: 0, inFlight: 0 };
    for (const queue of served) {
      const { ready, inFlight } = this.countsOf(queue);
      total.ready += ready;
      total.inFlight += inFlight;
    }
    return total;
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

  private countsOf(queue: WorldQueue): Counts {
    if (this.view === "embedded") return countsNow(queue, undefined);
    return this.samples.at(-1 - LAG_MS / SAMPLE_INTERVAL_MS)?.get(queue) ?? EMPTY;
  }

  private figuresOf(queue: WorldQueue): QueueFigures {
    return this.view === "embedded" ? this.withActivity(queue) : this.countsOf(queue);
  }

  private withActivity(queue: WorldQueue): QueueFigures {
    const { pools, backlog, inFlight, published, completed } = queue;
    const activity = new Map<string, Activity>();
    for (const { workers, served } of pools) {
      for (const { id, up, attempts } of workers) {
        const own = served.length === 1 ? attempts : attempts.filter((attempt) => attempt.queue === queue);
        const oldest = own[0];
        if (oldest) activity.set(id, { tasks: own.length, busyForMs: this.world.nowMs - oldest.startedAtMs });
        else if (up) activity.set(id, IDLE);
      }
    }
    return {
      kind: "known",
      ready: backlog.size,
      inFlight,
      published,
      completed,
      activity,
      listsAllWorkers: true,
      oldestReadyMs: this.world.oldestWaitMs(queue),
    };
  }

  private sample(): void {
    this.samples.push(new Map(Array.from(this.world.pools.values(), ({ queue }) => [queue, countsNow(queue, LAG_MS)])));
    if (this.samples.length > LAG_MS / SAMPLE_INTERVAL_MS + 1) this.samples.shift();
    this.world.at(this.world.nowMs + SAMPLE_INTERVAL_MS, () => this.sample());
  }
}

function withCap({ spec: { cap } }: WorldPool, figures: QueueFigures): QueueFigures {
  return cap && !cap.hidden ? { ...figures, cap: { ...cap, cause: "the scenario gives its queue a cap" } } : figures;
}

function countsNow({ backlog, inFlight, published, completed }: WorldQueue, lagMs: number | undefined): Counts {
  return { kind: "known", ready: backlog.size, inFlight, published, completed, lagMs };
}
