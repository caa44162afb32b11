import type { Resources } from "../../src/model/resources.js";
import { clusterFit, fullestNode, hasPlaceOn } from "../hosting.js";
import type { WorldNode, WorldPool, WorldWorker } from "../world/state.js";
import type { World } from "../world/world.js";

/** A Kubernetes Deployment or a Nomad task group: a count of workers that the orchestrator keeps up. */
export interface Deployment {
  readonly pool: WorldPool;
  /** Placed, and not told to stop. Oldest first. */
  readonly live: Set<WorldWorker>;
  /** Workers that wait for room. */
  pending: number;
  /** When it last had a worker placed, counted in placements. */
  turn: number;
  /** The pool's `max`, or what the cluster fits if that is less. */
  max: number;
}

/** Sorts the workers of a shrinking deployment; the first go. */
export type RemovalOrder = (workers: WorldWorker[]) => WorldWorker[];

export function replicas({ live, pending }: Deployment): number {
  return live.size + pending;
}

/**
 * The cluster scheduler under the peers' autoscalers. It bin-packs pending workers as soon as there is room,
 * lets none block another, replaces those that die, and lets a stopped worker finish its task.
 */
export class Orchestrator {
  readonly deployments: readonly Deployment[];
  private placed = 0;
  private scheduling = false;

  constructor(
    protected readonly world: World,
    private readonly removal: RemovalOrder,
  ) {
    this.deployments = Array.from(world.pools.values(), (pool) => ({
      pool,
      live: new Set(),
      pending: 0,
      turn: 0,
      max: 0,
    }));
    this.followNodes();
    world.watch({
      workerExited: (worker) => this.replace(worker),
      nodesChanged: () => void world.at(world.nowMs, () => this.followNodes()),
    });
  }

  /** Sets the count, within the pool's `min` and `max`. */
  scale(deployment: Deployment, wanted: number): void {
    const { live, max, pool } = deployment;
    const count = Math.min(max, Math.max(pool.spec.min, wanted));
    if (count === replicas(deployment)) return;
    deployment.pending = Math.max(0, count - live.size);
    const surplus = live.size - count;
    for (const worker of surplus > 0 ? this.removal([...live]).slice(0, surplus) : []) {
      live.delete(worker);
      this.world.pill(worker);
    }
    this.scheduleSoon();
  }

  protected schedule(): void {
    const candidates = new Set(this.deployments.filter(({ pending }) => pending > 0));
    while (candidates.size > 0) {
      const first = [...candidates].reduce((a, b) => (this.rank(b) < this.rank(a) ? b : a));
      if (!this.admit(first) || first.pending === 0) candidates.delete(first);
    }
  }

  /** The lowest goes first. Workers that fit nowhere keep rejoining a real scheduler's queue, so pools take turns. */
  protected rank({ turn }: Deployment): number {
    return turn;
  }

  /** Finds room for one pending worker, and says whether it did. */
  protected admit(deployment: Deployment): boolean {
    const node = this.freeNodeFor(deployment);
    if (node) this.place(deployment, node);
    return node !== undefined;
  }

  protected freeNodeFor(deployment: Deployment): WorldNode | undefined {
    return fullestNode(
      this.world.nodes.values(),
      deployment.pool.spec,
      (node) => this.roomOn(node),
      (node) => this.hasPlaceOn(node, deployment),
    );
  }

  protected hasPlaceOn(node: WorldNode, { pool }: Deployment): boolean {
    return hasPlaceOn(node, pool);
  }

  protected roomOn(node: WorldNode): Resources {
    return node.free;
  }

  protected place(deployment: Deployment, node: WorldNode): void {
    deployment.pending--;
    deployment.turn = ++this.placed;
    deployment.live.add(this.world.place(`w${this.placed}`, deployment.pool, node));
  }

  /** Stops a worker against its autoscaler's will, so that another is asked for. */
  protected evict(worker: WorldWorker): void {
    this.replace(worker);
    this.world.pill(worker);
  }

  private replace(worker: WorldWorker): void {
    const deployment = this.deployments[worker.pool.index];
    if (deployment?.live.delete(worker)) deployment.pending++;
    this.scheduleSoon();
  }

  private followNodes(): void {
    const nodes = [...this.world.nodes.values()];
    const specs = nodes.map((node) => node.spec);
    for (const deployment of this.deployments) {
      deployment.max = Math.min(deployment.pool.spec.max, clusterFit(specs, deployment.pool.spec));
    }
    for (const node of nodes) for (const worker of node.spec.draining ? [...node.workers] : []) this.evict(worker);
    this.scheduleSoon();
  }

  private scheduleSoon(): void {
    if (this.scheduling) return;
    this.scheduling = true;
    this.world.at(this.world.nowMs, () => {
      this.scheduling = false;
      this.schedule();
    });
  }
}
