import type { Plan, Start, Stop } from "../../src/model/plan.js";
import { dominantShare, fits, minus, type Resources, sum, times } from "../../src/model/resources.js";
import type { Node, Pool, Snapshot, Worker, WorkerState } from "../../src/model/snapshot.js";
import { plan } from "../../src/planner/planner.js";
import { mostPerNode, usableRoom } from "../../src/planner/policy/can-host.js";
import { clusterFit, fullestNode } from "../hosting.js";
import { scalerStrategy } from "../strategies/poolwright.js";

const STOP_ORDER: readonly WorkerState[] = ["idle", "starting", "running", "busy"];
const REASON = "its proportional share";

interface Bin {
  readonly spec: Node;
  /** Free, or draining. */
  room: Resources;
  /** By pool, the workers that it keeps or gets. */
  readonly counts: Map<string, number>;
}

/** Shares the cluster's totals in proportion to each pool's work, whatever the nodes' shapes. */
function proportionalShares(pools: readonly Pool[], nodes: readonly Node[], total: Resources): Map<Pool, number> {
  const need = (pool: Pool): number =>
    Math.min(pool.max, clusterFit(nodes, pool), Math.max(pool.min, Math.ceil(pool.peak / pool.concurrency)));
  const needs = new Map(pools.map((pool) => [pool, need(pool)]));
  const shares = new Map(pools.map((pool) => [pool, Math.min(needs.get(pool) ?? 0, Math.max(1, pool.min))]));
  const timeLeft = (pool: Pool): number =>
    (((pool.ready ?? 0) + (pool.inFlight ?? 0)) * pool.taskTimeMs * pool.weight) /
    pool.concurrency /
    (shares.get(pool) ?? 0);
  let left = minus(total, sum(Array.from(shares, ([pool, count]) => times(pool.shape, count))));
  for (;;) {
    const growing = pools.filter((pool) => (shares.get(pool) ?? 0) < (needs.get(pool) ?? 0) && fits(pool.shape, left));
    if (growing.length === 0) return shares;
    const slowest = growing.reduce((a, b) => (timeLeft(b) > timeLeft(a) ? b : a));
    shares.set(slowest, (shares.get(slowest) ?? 0) + 1);
    left = minus(left, slowest.shape);
  }
}

/** Counts first, placement afterwards. Force kills and draining nodes are left to the shipped planner. */
function proportionalPlan(snapshot: Snapshot): Plan {
  // It empties a draining node at once, without waiting for replacements.
  const forced = plan({
    ...snapshot,
    nodes: snapshot.nodes.map((node) => ({ ...node, drainEndsInMs: 0 })),
    gate: "closed",
  });
  if (snapshot.gate !== "open") return forced;
  const nodes = snapshot.nodes.filter((node) => node.eligible && !node.draining);
  const pools = snapshot.pools.filter((pool) => (!pool.excluded || pool.probe) && pool.ready !== null);
  const stopped = new Set(forced.stop.map(({ worker }) => worker));
  const workers = snapshot.workers.filter(({ id, state }) => state !== "draining" && !stopped.has(id));
  const held = workers.filter((worker) => !pools.some(({ name }) => name === worker.pool));
  const total = sum(nodes.map(usableRoom));
  const shares = proportionalShares(
    pools.map((pool) => (pool.probe ? { ...pool, min: 0, max: 1 } : pool)),
    nodes,
    minus(total, sum(held.map(({ shape }) => shape))),
  );

  const packing = new Packing(nodes, workers, total);
  for (const [pool, share] of shares) packing.trim(pool, share, forced.start);
  packing.grow();
  const how = ({ pool }: Worker): Stop["how"] =>
    snapshot.policy.supervisor === "direct" && pools.find(({ name }) => name === pool)?.interruptible ? "kill" : "pill";
  return {
    outcomes: forced.outcomes,
    start: [...forced.start, ...packing.starts],
    stop: [...forced.stop, ...packing.stops.map((worker) => ({ worker: worker.id, how: how(worker), reason: REASON }))],
  };
}

class Packing {
  readonly starts: Start[] = [];
  readonly stops: Worker[] = [];
  private readonly bins: Map<string, Bin>;
  private readonly missing: { readonly pool: Pool; readonly isFirst: boolean }[] = [];

  constructor(
    nodes: readonly Node[],
    private readonly workers: readonly Worker[],
    private readonly total: Resources,
  ) {
    this.bins = new Map(nodes.map((spec) => [spec.id, { spec, room: usableRoom(spec), counts: new Map() }]));
    for (const { node, pool, shape } of workers) this.add(node, pool, shape, 1);
  }

  /** Drops the pool's waiting workers, and stops those above its share. */
  trim(pool: Pool, share: number, forcedStarts: readonly Start[]): void {
    const own = this.workers.filter((worker) => worker.pool === pool.name);
    const forced = forcedStarts.filter((start) => start.pool === pool.name);
    for (const { node } of forced) this.add(node, pool.name, pool.shape, 1);
    let count = own.length + forced.length;
    const stoppable = own.filter(({ onTurn }) => !onTurn || share === 0);
    for (const worker of stoppable.sort((a, b) => STOP_ORDER.indexOf(a.state) - STOP_ORDER.indexOf(b.state))) {
      if (worker.state !== "waiting" && count <= share) break;
      this.stops.push(worker);
      this.add(worker.node, pool.name, worker.shape, -1);
      count--;
    }
    for (; count < share; count++) this.missing.push({ pool, isFirst: count === 0 });
  }

  /** First workers first, then the largest. A waiting worker that would be asked for again is kept. */
  grow(): void {
    const size = ({ shape }: Pool): number => dominantShare(shape, this.total);
    for (const { pool } of this.missing.sort(
      (a, b) => Number(b.isFirst) - Number(a.isFirst) || size(b.pool) - size(a.pool),
    )) {
      const hasPlace = ({ spec, counts }: Bin): boolean => (counts.get(pool.name) ?? 0) < mostPerNode(spec, pool);
      const bin = fullestNode(this.bins.values(), pool, ({ room }) => room, hasPlace);
      if (!bin) continue;
      const node = bin.spec.id;
      this.add(node, pool.name, pool.shape, 1);
      const again = this.stops.findIndex(
        (worker) => worker.state === "waiting" && worker.pool === pool.name && worker.node === node,
      );
      if (again >= 0) this.stops.splice(again, 1);
      else this.starts.push({ pool: pool.name, node, reason: REASON });
    }
  }

  private add(node: string, pool: string, shape: Resources, workers: number): void {
    const bin = this.bins.get(node);
    if (!bin) return;
    bin.room = minus(bin.room, times(shape, workers));
    bin.counts.set(pool, (bin.counts.get(pool) ?? 0) + workers);
  }
}

/** The seven steps taken literally: no early growth, no kill budget, and proportional shares packed afterwards. */
export const wms = scalerStrategy("wms", (parts) => ({
  ...parts,
  planner: proportionalPlan,
  settings: { ...parts.settings, growEarly: false, forceKillBudget: Number.POSITIVE_INFINITY },
}));
