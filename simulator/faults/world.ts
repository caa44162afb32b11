import { fits, minus, type Resources } from "../../src/model/resources.js";
import { hasLabels, type Node } from "../../src/model/snapshot.js";
import type { Phase } from "../../src/ports/cluster.js";
import { queuesOf } from "../../src/ports/pool-spec.js";
import { Random } from "../random.js";
import { Agenda } from "../world/agenda.js";
import { Job, type WorldNode, type WorldPool } from "./job.js";
import { type Chances, noFaults, type Setup } from "./setup.js";
import { Tasks } from "./tasks.js";

const EPOCH_MS = Date.UTC(2030, 0, 1);
/** The cluster gives a silent node's jobs up after this long. */
const NODE_LOST_AFTER_MS = 30_000;
const HEARTBEAT_TICKS = 5;

/** Where workers that cannot be signalled ask for their pills. */
export interface PillSource {
  hasPill(workerId: string): boolean;
  reportDrained(workerId: string): void;
}

/**
 * What really happens, whatever the back ends report. Unlike the world of the scenarios, it keeps a job apart from its
 * process, which may outlive it or ignore its pill. Both worlds pass the same contract suites.
 */
export class FaultWorld {
  nowMs = 0;
  /** The wall clock is this far ahead of the true time. */
  clockErrorMs = 0;
  chances: Chances = noFaults();
  pillSource: () => PillSource | undefined = () => undefined;
  trace: ((line: string) => void) | undefined;

  readonly nodes = new Map<string, WorldNode>();
  readonly pools = new Map<string, WorldPool>();
  readonly jobs = new Map<string, Job>();
  readonly tasks: Tasks;
  readonly random: Random;
  readonly #processes = new Set<Job>();
  readonly #agenda = new Agenda();

  constructor(readonly setup: Setup) {
    this.random = new Random(setup.seed, "faults as they happen");
    this.tasks = new Tasks(setup, HEARTBEAT_TICKS * setup.tickMs);
    for (const spec of setup.nodes) this.addNode(spec);
    for (const spec of setup.pools) this.pools.set(spec.name, { spec });
  }

  get wallMs(): number {
    return EPOCH_MS + this.nowMs + this.clockErrorMs;
  }

  happens(fault: keyof Chances): boolean {
    return this.random.chance(this.chances[fault]);
  }

  at(atMs: number, happen: () => void): void {
    this.#agenda.at(atMs, happen);
  }

  addNode(spec: Node): void {
    this.nodes.set(spec.id, { spec });
  }

  /** Our jobs that run, or are meant to. */
  workersOf(pool: string): Job[] {
    return [...this.jobs.values()].filter((job) => job.ours && job.isLive && job.pool.spec.name === pool);
  }

  /** The true figures of these queues, added up. */
  figuresOf(queues: readonly string[]): { ready: number; inFlight: number; completed: number } {
    const total = { ready: 0, inFlight: 0, completed: 0 };
    for (const { ready, inFlight, completed = 0 } of queues.map((queue) => this.tasks.figures(queue, this.nowMs))) {
      total.ready += ready;
      total.inFlight += inFlight ?? 0;
      total.completed += completed;
    }
    return total;
  }

  /** Whether the pool's labels and `maxPerNode` allow it another worker on the node. */
  mayPlace({ spec: { name, nodeLabels, maxPerNode } }: WorldPool, node: WorldNode): boolean {
    if (!hasLabels(node.spec.labels, nodeLabels)) return false;
    return maxPerNode === undefined || this.workersOf(name).filter((job) => job.node === node).length < maxPerNode;
  }

  isDown({ cutOffAtMs }: WorldNode): boolean {
    return cutOffAtMs !== undefined && this.nowMs - cutOffAtMs >= NODE_LOST_AFTER_MS;
  }

  submit(id: string, pool: WorldPool, node: WorldNode, shape: Resources, revision: string, ours = true): Job {
    const job = new Job(id, pool, node, shape, revision, ours);
    job.badRelease = pool.badRelease;
    this.jobs.set(id, job);
    this.#place(job);
    return job;
  }

  /** Its process ends now, and its room comes free a little later. */
  kill(job: Job): void {
    this.#endProcess(job);
    if (job.isLive) this.#enter(job, job.holdsRoom ? "stopping" : "exited");
  }

  crash(job: Job): void {
    this.#endProcess(job);
    job.detail = "exit code 1";
    if (job.isLive) this.#enter(job, "failed");
  }

  /** The cluster ends it for a job of higher priority. */
  preempt(job: Job): void {
    if (!job.isLive) return;
    job.preempted = true;
    this.#endProcess(job);
    this.#enter(job, "lost");
  }

  /** The processes of jobs that were given up report what they have finished, and are then ended by the cluster. */
  reconnect(node: WorldNode): void {
    node.cutOffAtMs = undefined;
    for (const job of this.#processes) {
      if (job.node !== node || job.phase !== "lost") continue;
      this.#report(job);
      this.#endProcess(job);
    }
  }

  tick(): void {
    const { tickMs } = this.setup;
    this.nowMs += tickMs;
    while (this.#agenda.nextMs <= this.nowMs) this.#agenda.fireNext();
    const isHeartbeat = this.nowMs % (HEARTBEAT_TICKS * tickMs) === 0;
    for (const job of this.jobs.values()) this.#supervise(job);
    for (const job of this.#processes) this.#run(job, isHeartbeat);
    if (isHeartbeat) this.tasks.tick(this.nowMs);
  }

  /** What the cluster does. */
  #supervise(job: Job): void {
    if (job.phase === "waiting") this.#place(job);
    else if (job.isLive && job.isReachable && this.nowMs >= (job.deadlineMs ?? Number.POSITIVE_INFINITY))
      this.crash(job);
    else if (job.holdsRoom && this.isDown(job.node)) this.#enter(job, "lost");
    else if (!job.isReachable || this.nowMs === job.sinceMs) return;
    else if (job.phase === "starting") this.#spawn(job);
    else if (job.phase === "stopping") this.#enter(job, "exited");
  }

  #place(job: Job): void {
    const { node } = job;
    let room = minus(node.spec.capacity, node.spec.foreign);
    for (const other of this.jobs.values()) if (other.node === node && other.holdsRoom) room = minus(room, other.shape);
    const takesWork = node.spec.eligible && !node.refuses && !this.isDown(node);
    job.detail = takesWork && fits(job.shape, room) ? undefined : "its node has no room for it";
    if (job.detail === undefined) this.#enter(job, "starting");
  }

  #spawn(job: Job): void {
    const { startupMs } = job.pool.spec;
    this.#enter(job, "running");
    this.#processes.add(job);
    job.alive = true;
    job.ignoresPills = this.happens("ignoredPills");
    if (job.pool.crashing || job.node.broken) job.crashAtMs = this.nowMs + this.random.between(0, startupMs);
    else job.upAtMs = this.nowMs + startupMs - this.setup.tickMs;
  }

  /** What a worker does. */
  #run(job: Job, isHeartbeat: boolean): void {
    const { nowMs, tasks } = this;
    if (nowMs >= job.crashAtMs || this.happens("crashes")) this.crash(job);
    if (!job.alive || !job.isReachable) return;
    this.#report(job);
    if (isHeartbeat && job.work.length > 0) job.work = job.work.filter((work) => tasks.heartbeat(work, nowMs));

    const daemon = this.setup.pills === "fetch" ? this.pillSource() : undefined;
    job.pilled ||= daemon?.hasPill(job.id) ?? false;
    if (!job.pilled || job.ignoresPills) {
      this.#takeTasks(job, isHeartbeat);
      if (job.work.some(({ isPoison }) => isPoison || job.badRelease === "crashes")) this.crash(job);
    } else if (job.work.length === 0 && this.setup.pills === "fetch") {
      daemon?.reportDrained(job.id);
    } else if (job.work.length === 0) {
      this.#endProcess(job);
      this.#enter(job, "exited");
    }
  }

  #takeTasks(job: Job, isHeartbeat: boolean): void {
    const { spec } = job.pool;
    if (this.nowMs < job.upAtMs || job.released || job.isService) return;
    // An idle worker calls in now and then, which is how the task service knows of it.
    const callsIn = isHeartbeat || this.nowMs - job.upAtMs < this.setup.tickMs;
    while (job.work.length < spec.concurrency && (callsIn || queuesOf(spec).some((one) => this.tasks.hasReady(one)))) {
      const isCapped = spec.cap !== undefined && this.#runningTasks(spec.queue) >= spec.cap;
      const [queue, ...lowerQueues] = queuesOf(spec).slice(Number(isCapped));
      if (queue === undefined) return;
      const work = this.tasks.take({ id: job.id, queue, lowerQueues, node: job.node.spec.id }, this.nowMs);
      if (!work) return;
      job.work.push(work);
      job.tasksTaken++;
    }
  }

  #runningTasks(queue: string): number {
    let count = 0;
    for (const job of this.#processes) for (const { delivery } of job.work) if (delivery.queue === queue) count++;
    return count;
  }

  #report(job: Job): void {
    for (const work of job.work) {
      if (job.badRelease) this.tasks.reportFailure(work, this.nowMs);
      else if (work.endsAtMs > this.nowMs) continue;
      else this.tasks.report(work, this.nowMs);
      if (this.happens("lostReplies")) this.tasks.report(work, this.nowMs);
      job.work = job.work.filter((other) => other !== work);
    }
  }

  #endProcess(job: Job): void {
    this.#processes.delete(job);
    job.alive = false;
    if (job.isReachable) for (const { delivery } of job.work) delivery.disconnect(this.nowMs);
    job.work = [];
  }

  #enter(job: Job, phase: Phase): void {
    job.phase = phase;
    job.sinceMs = this.nowMs;
    this.trace?.(`world: ${job.id} is ${phase} on ${job.node.spec.id}`);
  }
}
