import { sum } from "../../src/model/resources.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import type { Attempt, Watcher, WorldQueue, WorldWorker } from "../world/state.js";
import type { World } from "../world/world.js";
import type { Line, NodeSpan, Timeline, WorkerSpan } from "./data.js";
import { type Level, Levels } from "./levels.js";

/** Finer than a chart is wide, so that it can be zoomed. Many pools get fewer steps, to keep the file small. */
const STEPS = { most: 2000, least: 300, overAllPools: 60_000 };

const rounded = (values: Line): Line => values.map((value) => Math.round(value * 1000) / 1000);

/** Follows every change of the world, rather than sampling it: samples miss whatever lies between two of them. */
export class TimelineRecorder implements Watcher {
  private readonly levels: Levels;
  private readonly pools: readonly { readonly workers: Level; readonly ready: Level }[];
  private readonly totals: Record<"workers" | "ready" | "cpu" | "memory" | "cpuBusy" | "memoryBusy" | "cpuHeld", Level>;
  private readonly busy = new Set<WorldWorker>();
  private readonly endedWorkers: WorkerSpan[] = [];
  private readonly endedNodes: NodeSpan[] = [];
  private readonly openNodes = new Map<string, NodeSpan>();

  constructor(private readonly world: World) {
    const steps = Math.max(STEPS.least, Math.min(STEPS.most, Math.floor(STEPS.overAllPools / world.pools.size)));
    this.levels = new Levels(world, steps);
    const level = (): Level => this.levels.create();
    this.pools = Array.from(world.pools, () => ({ workers: level(), ready: level() }));
    this.totals = {
      ...{ workers: level(), ready: level(), cpu: level(), memory: level() },
      ...{ cpuBusy: level(), memoryBusy: level(), cpuHeld: level() },
    };
    this.nodesChanged();
    world.watch(this);
  }

  workerPlaced(worker: WorldWorker): void {
    this.countWorker(worker, 1);
  }

  workerExited(worker: WorldWorker): void {
    this.countWorker(worker, -1);
    this.endedWorkers.push([worker.node.id, worker.pool.index, worker.placedAtMs / 1000, this.world.nowMs / 1000]);
  }

  /** A shared queue's backlog is drawn once, for the first pool whose load arrives in it. */
  taskArrived(queue: WorldQueue): void {
    const ready = this.pools[queue.pools.find((pool) => pool.queue === queue)?.index ?? 0]?.ready as Level;
    const change = queue.backlog.size - ready.value;
    for (const level of [ready, this.totals.ready]) this.levels.add(level, change);
  }

  readonly taskStarted = (attempt: Attempt): void => this.followTasks(attempt);
  readonly taskFinished = this.taskStarted;
  readonly taskInterrupted = this.taskStarted;

  private followTasks({ worker, queue }: Attempt): void {
    this.taskArrived(queue);
    const isBusy = worker.attempts.length > 0;
    if (isBusy === this.busy.has(worker)) return;
    if (isBusy) this.busy.add(worker);
    else this.busy.delete(worker);
    this.levels.add(this.totals.cpuBusy, (isBusy ? 1 : -1) * worker.shape.cpu);
    this.levels.add(this.totals.memoryBusy, (isBusy ? 1 : -1) * worker.shape.memoryMb);
  }

  nodesChanged(): void {
    const { nodes, nowMs } = this.world;
    for (const [id, span] of this.openNodes) {
      if (nodes.get(id)?.spec === span.node) continue;
      this.endedNodes.push({ ...span, untilS: nowMs / 1000 });
      this.openNodes.delete(id);
    }
    for (const [id, { spec }] of nodes) {
      if (!this.openNodes.has(id)) this.openNodes.set(id, { node: spec, fromS: nowMs / 1000 });
    }
    const room = sum(Array.from(nodes.values(), ({ spec }) => usableRoom(spec)));
    this.levels.set(this.totals.cpu, room.cpu);
    this.levels.set(this.totals.memory, room.memoryMb);
  }

  /** Call it when the last task has finished. */
  finish(): Timeline {
    const { totals } = this;
    this.levels.flush();
    const fraction = (part: Level, { mean: whole }: Level): Line =>
      rounded(part.mean.map((value, step) => (whole[step] ? Math.max(0, value) / whole[step] : 0)));
    const running = Array.from(
      this.world.workers.values(),
      ({ node, pool, placedAtMs }): WorkerSpan => [node.id, pool.index, placedAtMs / 1000],
    );
    return {
      stepS: this.levels.stepMs / 1000,
      pools: this.pools.map(({ workers, ready }) => ({ meanWorkers: rounded(workers.mean), peakReady: ready.peak })),
      peakWorkers: totals.workers.peak,
      peakReady: totals.ready.peak,
      cpuBusy: fraction(totals.cpuBusy, totals.cpu),
      memoryBusy: fraction(totals.memoryBusy, totals.memory),
      cpuHeld: fraction(totals.cpuHeld, totals.cpu),
      nodes: [...this.endedNodes, ...this.openNodes.values()],
      workers: [...this.endedWorkers, ...running],
    };
  }

  private countWorker({ pool, shape }: WorldWorker, change: number): void {
    for (const level of [this.pools[pool.index]?.workers as Level, this.totals.workers]) this.levels.add(level, change);
    this.levels.add(this.totals.cpuHeld, change * shape.cpu);
  }
}
