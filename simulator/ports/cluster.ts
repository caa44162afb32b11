import type { Problem } from "../../src/model/problems.js";
import { fits } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import type { Cluster, ClusterState, ClusterWorker, Launch, Phase } from "../../src/ports/cluster.js";
import { hasPlaceOn } from "../hosting.js";
import { DEFAULT_PRIORITY } from "../scenario/scenario.js";
import type { WorldWorker } from "../world/state.js";
import type { World } from "../world/world.js";

const PHASE_OF_ENDING = { exited: "exited", failed: "failed", lost: "lost", killed: "exited" } as const;

/** The world as a `Cluster`. A read returns the same objects until something changes. */
export class SimulatedCluster implements Cluster {
  private readonly jobs = new Map<string, ClusterWorker>();
  /** Like a blocked Nomad evaluation, each is placed as soon as its node has room. */
  private readonly waiting = new Map<string, Launch>();
  private nodes: readonly Node[] | undefined;
  private state: ClusterState | undefined;

  constructor(private readonly world: World) {
    world.watch({
      workerUp: (worker) => this.enter(worker.id, "running"),
      workerExited: (worker) => this.exited(worker),
      nodesChanged: () => {
        this.nodes = undefined;
        this.state = undefined;
        this.placeWaitingSoon();
      },
    });
  }

  async read(): Promise<ClusterState> {
    this.nodes ??= Array.from(this.world.nodes.values(), ({ spec: { slowdown: _, ...node } }) => node);
    this.state ??= {
      nodes: this.nodes,
      workers: [...this.jobs.values()],
      blocked: this.world.otherJobs.blocked(),
      workerPriority: DEFAULT_PRIORITY,
    };
    return this.state;
  }

  async start(launch: Launch): Promise<void> {
    const { id, pool, node, shape, revision, index } = launch;
    if (this.jobs.has(id)) return;
    if (!this.world.pools.has(pool.name)) throw new Error(`the simulated world has no pool ${pool.name}`);
    this.jobs.set(id, { id, pool: pool.name, node, phase: "waiting", shape, revision, index, detail: undefined });
    this.state = undefined;
    this.waiting.set(id, launch);
    this.tryToPlace(launch);
  }

  async pill(workerId: string): Promise<void> {
    const worker = this.world.workers.get(workerId);
    if (worker) this.world.pill(worker);
    else if (this.waiting.delete(workerId)) this.enter(workerId, "exited");
  }

  async kill(workerId: string): Promise<void> {
    this.delete(workerId);
  }

  async remove(workerId: string): Promise<void> {
    this.delete(workerId);
  }

  async check(): Promise<Problem[]> {
    return [];
  }

  async close(): Promise<void> {}

  /** As on a real cluster, deleting a job ends its worker, busy or not. */
  private delete(workerId: string): void {
    if (!this.jobs.delete(workerId)) return;
    this.state = undefined;
    this.waiting.delete(workerId);
    const worker = this.world.workers.get(workerId);
    if (worker) this.world.kill(worker);
  }

  private tryToPlace({ id, pool, node: nodeId, shape }: Launch): void {
    const node = this.world.nodes.get(nodeId);
    const worldPool = this.world.pools.get(pool.name);
    if (!worldPool || !node?.spec.eligible || !fits(shape, node.free) || !hasPlaceOn(node, worldPool)) {
      this.enter(id, "waiting", `node ${nodeId} has no room for it`);
      return;
    }
    this.waiting.delete(id);
    this.world.place(id, worldPool, node, shape);
    this.enter(id, "starting");
  }

  private placeWaitingSoon(): void {
    if (this.waiting.size === 0) return;
    this.world.at(this.world.nowMs, () => {
      for (const launch of this.waiting.values()) this.tryToPlace(launch);
    });
  }

  private exited({ id, ending = "exited" }: WorldWorker): void {
    this.enter(id, PHASE_OF_ENDING[ending], ending === "failed" ? "the worker crashed" : undefined);
    this.placeWaitingSoon();
  }

  private enter(workerId: string, phase: Phase, detail?: string): void {
    const job = this.jobs.get(workerId);
    if (!job) return;
    this.jobs.set(workerId, { ...job, phase, detail });
    this.state = undefined;
  }
}
