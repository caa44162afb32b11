import { dominantShare, fits, minus, plus, type Resources, sum, TOLERANCE } from "../../src/model/resources.js";
import { accepts, usableRoom } from "../../src/planner/policy/can-host.js";
import { hasPlaceOn } from "../hosting.js";
import type { Strategy } from "../strategies/strategy.js";
import type { WorldNode, WorldWorker } from "../world/state.js";
import { idleFirst, KEDA_TUNED, kedaController } from "./keda.js";
import { type Deployment, Orchestrator } from "./orchestrator.js";

/**
 * Dominant resource fairness: the pool with the lowest share goes first, and may preempt workers
 * of pools with higher shares, all on one node, whose room is then reserved for it.
 */
export class FairOrchestrator extends Orchestrator {
  /** For each deployment, the nodes on which room is being cleared for one of its pending workers. */
  private readonly claims = this.deployments.map((): WorldNode[] => []);
  /** Of each node, the room that is free or draining, less what is claimed. */
  private readonly unclaimed = new Map<WorldNode, Resources>();
  private shareOfWorker: number[] = [];

  protected override schedule(): void {
    if (this.deployments.every(({ pending }) => pending === 0)) return;
    const nodes = [...this.world.nodes.values()];
    const total = sum(nodes.map((node) => usableRoom(node.spec)));
    this.shareOfWorker = this.deployments.map(({ pool: { spec } }) => dominantShare(spec.shape, total) / spec.weight);
    for (const deployment of this.deployments) this.placeOnClaimedNodes(deployment);
    this.unclaimed.clear();
    for (const node of nodes) {
      const draining = [...node.workers].filter((worker) => worker.pilled);
      this.unclaimed.set(node, plus(node.free, sum(draining.map((worker) => worker.shape))));
    }
    for (const deployment of this.deployments) {
      for (const node of this.claimsOf(deployment)) this.reserve(node, deployment);
    }
    super.schedule();
  }

  protected override rank(deployment: Deployment): number {
    return this.share(deployment, 0);
  }

  protected override roomOn(node: WorldNode): Resources {
    const { free } = node;
    const { cpu, memoryMb, gpu } = this.unclaimedOn(node);
    return { cpu: Math.min(cpu, free.cpu), memoryMb: Math.min(memoryMb, free.memoryMb), gpu: Math.min(gpu, free.gpu) };
  }

  protected override hasPlaceOn(node: WorldNode, deployment: Deployment): boolean {
    if (deployment.pool.spec.maxPerNode === undefined) return true;
    return hasPlaceOn(node, deployment.pool, this.claimsOf(deployment).filter((other) => other === node).length);
  }

  protected override admit(deployment: Deployment): boolean {
    const claims = this.claimsOf(deployment);
    const free = this.freeNodeFor(deployment);
    if (free) {
      this.place(deployment, free);
      this.reserve(free, deployment);
      return true;
    }
    if (claims.length >= deployment.pending) return false;
    const cleared = this.preempt(deployment);
    if (!cleared) return false;
    claims.push(cleared);
    this.reserve(cleared, deployment);
    return true;
  }

  private placeOnClaimedNodes(deployment: Deployment): void {
    const { pool } = deployment;
    const claims = this.claimsOf(deployment);
    for (const node of claims.splice(0)) {
      if (deployment.pending === 0 || !this.world.nodes.has(node.id) || !node.spec.eligible) continue;
      if (fits(pool.spec.shape, node.free)) this.place(deployment, node);
      else claims.push(node);
    }
    claims.length = Math.min(claims.length, deployment.pending);
  }

  /** Evicts on the node where the fewest busy workers must go, and returns it. */
  private preempt(claimant: Deployment): WorldNode | undefined {
    const busy = (victims: WorldWorker[]): number => victims.filter(({ attempts }) => attempts.length > 0).length;
    let best: { node: WorldNode; victims: WorldWorker[] } | undefined;
    for (const node of this.world.nodes.values()) {
      const mayUse = accepts(node.spec, claimant.pool.spec) && this.hasPlaceOn(node, claimant);
      const victims = mayUse ? this.victimsOn(node, claimant) : undefined;
      if (!victims) continue;
      if (!best || (busy(victims) - busy(best.victims) || victims.length - best.victims.length) < 0)
        best = { node, victims };
    }
    if (!best) return undefined;
    for (const victim of best.victims) {
      this.unclaimed.set(best.node, plus(this.unclaimedOn(best.node), victim.shape));
      this.evict(victim);
    }
    return best.node;
  }

  /** Takes from the highest share for as long as the claimant would not end up above the victim. */
  private victimsOn(node: WorldNode, claimant: Deployment): WorldWorker[] | undefined {
    const { shape } = claimant.pool.spec;
    const claimantShare = this.share(claimant, 1);
    const victims: WorldWorker[] = [];
    const shareAfter = ({ pool }: WorldWorker): number => {
      const lost = victims.filter((victim) => victim.pool === pool).length + 1;
      return this.share(this.deployments[pool.index] as Deployment, -lost);
    };
    let candidates = [...node.workers].filter((worker) => !worker.pilled && worker.pool !== claimant.pool).reverse();
    let room = this.unclaimedOn(node);
    while (!fits(shape, room)) {
      candidates = candidates.filter((worker) => claimantShare <= shareAfter(worker) + TOLERANCE);
      const victim = candidates
        .sort((a, b) => a.attempts.length - b.attempts.length || shareAfter(b) - shareAfter(a))
        .shift();
      if (!victim) return undefined;
      victims.push(victim);
      room = plus(room, victim.shape);
    }
    return victims.reverse().filter((victim) => {
      const spared = fits(shape, minus(room, victim.shape));
      if (spared) room = minus(room, victim.shape);
      return !spared;
    });
  }

  protected share(deployment: Deployment, extraWorkers: number): number {
    const workers = deployment.live.size + this.claimsOf(deployment).length + extraWorkers;
    return workers * (this.shareOfWorker[deployment.pool.index] ?? 0);
  }

  private reserve(node: WorldNode, { pool }: Deployment): void {
    this.unclaimed.set(node, minus(this.unclaimedOn(node), pool.spec.shape));
  }

  private unclaimedOn(node: WorldNode): Resources {
    return this.unclaimed.get(node) ?? node.free;
  }

  private claimsOf({ pool }: Deployment): WorldNode[] {
    return this.claims[pool.index] as WorldNode[];
  }
}

export const drf: Strategy = {
  name: "drf",
  start: (world, setup) => kedaController(world, setup, KEDA_TUNED, new FairOrchestrator(world, idleFirst)),
};
