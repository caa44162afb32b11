import { dominantShare, fits, minus, type Resources, sum } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import { mostPerNode, usableRoom } from "../../src/planner/policy/can-host.js";
import { fullestNode, hasPlaceOn } from "../hosting.js";
import { SimulatedQueues } from "../ports/queues.js";
import type { Controller, Strategy, StrategySetup } from "../strategies/strategy.js";
import type { WorldPool } from "../world/state.js";
import type { World } from "../world/world.js";

/** By node id, the pool of each worker there. */
type Split = Map<string, WorldPool[]>;

/** Equal dominant shares by weight. First workers are placed in the order of `pools`, and the last may find no room. */
function split(nodes: readonly Node[], pools: readonly WorldPool[], total: Resources): Split {
  const bins = nodes.map((spec) => ({ spec, room: usableRoom(spec), workers: [] as WorldPool[] }));
  const growing = new Map(pools.map((pool) => [pool, 0]));
  const share = ([{ spec }, count]: [WorldPool, number]): number =>
    count === 0 ? -2 : count < spec.min ? -1 : (count * dominantShare(spec.shape, total)) / spec.weight;
  while (growing.size > 0) {
    const [pool, count] = [...growing].reduce((a, b) => (share(b) < share(a) ? b : a));
    const hasPlace = ({ spec, workers }: (typeof bins)[number]): boolean =>
      workers.filter((other) => other === pool).length < mostPerNode(spec, pool.spec);
    const bin = count < pool.spec.max ? fullestNode(bins, pool.spec, ({ room }) => room, hasPlace) : undefined;
    if (bin) {
      bin.room = minus(bin.room, pool.spec.shape);
      bin.workers.push(pool);
      growing.set(pool, count + 1);
    } else growing.delete(pool);
  }
  return new Map(bins.map(({ spec, workers }) => [spec.id, workers]));
}

/** The split is made again only when the nodes change, or to place a pool that has tasks and was left without room. */
class FixedSplit implements Controller {
  readonly intervalMs = 5000;
  readonly periodMs = this.intervalMs;
  private readonly queues: SimulatedQueues;
  private layout: Split = new Map();
  private poolsWithRoom = new Set<WorldPool>();
  private nodesChanged = true;
  private placed = 0;

  constructor(
    private readonly world: World,
    { view }: StrategySetup,
  ) {
    this.queues = new SimulatedQueues(world, view);
    world.watch({
      nodesChanged: () => {
        this.nodesChanged = true;
      },
      workerExited: () => void world.at(world.nowMs, () => this.applyLayout()),
    });
  }

  step(): void {
    if (!this.nodesChanged && this.poolsWithRoom.size === this.world.pools.size) return;
    const active = [...this.world.pools.values()].filter((pool) => {
      const { ready, inFlight } = this.queues.counts(pool);
      return ready + inFlight > 0;
    });
    const served = (poolsWithRoom: Set<WorldPool>): number => active.filter((pool) => poolsWithRoom.has(pool)).length;
    if (!this.nodesChanged && served(this.poolsWithRoom) === active.length) return;
    const layout = this.splitAgain(this.nodesChanged ? [] : active);
    const poolsWithRoom = new Set([...layout.values()].flat());
    if (!this.nodesChanged && served(poolsWithRoom) <= served(this.poolsWithRoom)) return;
    this.layout = layout;
    this.poolsWithRoom = poolsWithRoom;
    this.nodesChanged = false;
    this.applyLayout();
  }

  private splitAgain(firstPools: readonly WorldPool[]): Split {
    const nodes = Array.from(this.world.nodes.values(), (node) => node.spec);
    const total = sum(nodes.map(usableRoom));
    const rank = (pool: WorldPool): number =>
      (firstPools.includes(pool) ? 2 : 0) + dominantShare(pool.spec.shape, total);
    return split(
      nodes,
      [...this.world.pools.values()].sort((a, b) => rank(b) - rank(a)),
      total,
    );
  }

  private applyLayout(): void {
    for (const node of this.world.nodes.values()) {
      const missing = [...(this.layout.get(node.id) ?? [])];
      for (const worker of [...node.workers].filter(({ pilled }) => !pilled)) {
        if (missing.includes(worker.pool)) missing.splice(missing.indexOf(worker.pool), 1);
        else this.world.pill(worker);
      }
      for (const pool of missing) {
        if (node.spec.eligible && fits(pool.spec.shape, node.free) && hasPlaceOn(node, pool))
          this.world.place(`w${++this.placed}`, pool, node);
      }
    }
  }
}

export const fixedSplit: Strategy = { name: "static", start: (world, setup) => new FixedSplit(world, setup) };
