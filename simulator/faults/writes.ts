import type { Launch } from "../../src/ports/cluster.js";
import type { Ending } from "../../src/ports/queues.js";
import type { Job } from "./job.js";
import type { Judge } from "./judge.js";
import type { FaultWorld } from "./world.js";

const MOST_PILLS_LOST_IN_A_ROW = 2;

/** What the scaler's writes do to the world once they arrive. Nothing here checks an owner mark: the judge does. */
export class Writes {
  readonly #pillsLost = new WeakMap<Job, number>();

  constructor(
    private readonly world: FaultWorld,
    private readonly judge: Judge,
  ) {}

  start({ id, pool: { name }, node: nodeId, shape, revision, index }: Launch): void {
    const { world } = this;
    const [pool, node] = [world.pools.get(name), world.nodes.get(nodeId)];
    if (!pool || !node) throw new Error(`there is no pool ${name} or no node ${nodeId}`);
    if (this.#touch(id)) return;
    const job = world.submit(id, pool, node, shape, revision);
    job.index = index;
    this.judge.started(job);
  }

  pill(id: string, limitMs = this.world.setup.settings.maxDurationMs): void {
    const { world } = this;
    const job = this.#touch(id);
    if (!job?.isLive || world.setup.pills === "fetch") return;
    this.judge.pilled(job, limitMs);
    const lost = this.#pillsLost.get(job) ?? 0;
    if (lost < MOST_PILLS_LOST_IN_A_ROW && world.happens("lostPills")) {
      this.#pillsLost.set(job, lost + 1);
    } else if (job.phase === "waiting") {
      world.kill(job);
    } else {
      if (!job.alive || !job.isReachable) throw new Error("its process cannot be signalled");
      job.pilled = true;
      job.signalledAtMs ??= world.wallMs;
      if (world.setup.pills === "final") job.deadlineMs ??= world.nowMs + limitMs;
    }
  }

  kill(id: string): void {
    const job = this.#touch(id);
    if (!job?.isLive) return;
    if (job.holdsRoom && !job.isReachable) throw new Error("its node does not answer");
    if (job.deadlineMs !== undefined) throw new Error("a pod that is terminating cannot be killed");
    this.judge.interrupted(job, "killed");
    this.world.kill(job);
  }

  /** As on a real cluster, deleting a job ends its worker, busy or not. */
  remove(id: string): void {
    this.kill(id);
    this.world.jobs.delete(id);
  }

  workerEnded(id: string, ending: Ending): void {
    const job = this.#touch(id);
    if (job?.isLive) this.judge.interrupted(job, "relieved of its tasks");
    if (job) job.released = true;
    this.world.tasks.workerEnded(id, ending, this.world.nowMs);
  }

  #touch(id: string): Job | undefined {
    const job = this.world.jobs.get(id);
    if (job) this.judge.touched(job);
    return job;
  }
}
