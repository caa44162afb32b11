import { fits, minus, plus, type Resources, times } from "../../src/model/resources.js";
import { hasLabels } from "../../src/model/snapshot.js";
import type { BlockedJob } from "../../src/ports/cluster.js";
import type { OtherJob } from "../scenario/scenario.js";
import type { WorldNode } from "./state.js";

/** What the jobs need of the world that they run in. */
interface Host {
  readonly nowMs: number;
  readonly nodes: ReadonlyMap<string, WorldNode>;
  at(atMs: number, fire: () => void): unknown;
}

/** The jobs of other owners. The cluster places an instance as soon as a node has room, and evicts nobody for it. */
export class OtherJobs {
  /** For each job, since when each of its waiting instances has waited. The highest priority comes first. */
  private waiting: { readonly job: OtherJob; readonly sinceMs: number[] }[] = [];
  private readonly longestWaitMs = new Map<string, number>();
  /** The name of each instance that runs. */
  private readonly running = new Map<WorldNode, string[]>();

  constructor(
    private readonly world: Host,
    private readonly onChange: () => void,
  ) {}

  submit(job: OtherJob, count = job.count): void {
    const entry = this.waiting.find((other) => other.job === job) ?? { job, sinceMs: [] };
    if (entry.sinceMs.length === 0)
      this.waiting = [...this.waiting, entry].sort((a, b) => b.job.priority - a.job.priority);
    for (let added = 0; added < count; added++) entry.sinceMs.push(this.world.nowMs);
    this.placeWaiting();
    this.onChange();
  }

  /** Called whenever room may have come free. */
  placeWaiting(): void {
    if (this.waiting.length === 0) return;
    for (const { job, sinceMs } of this.waiting) {
      for (const node of this.nodesFor(job)) {
        while (sinceMs.length > 0 && fits(job.shape, node.free) && this.hasPlace(job, node)) {
          this.place(job, node, sinceMs.shift() as number);
        }
      }
    }
    this.waiting = this.waiting.filter(({ sinceMs }) => sinceMs.length > 0);
  }

  /** Events that give the same name are instances of one job, whose shape is that of the first to be placed. */
  blocked(): BlockedJob[] {
    const byName = new Map<string, BlockedJob>();
    for (const { job, sinceMs } of this.waiting) {
      const { name, shape, maxPerNode, priority, isService } = job;
      const allowedNodes = this.nodesFor(job).map(({ id }) => id);
      const first = byName.get(name) ?? { name, shape, maxPerNode, priority, isService, count: 0, allowedNodes };
      byName.set(name, { ...first, count: first.count + sinceMs.length });
    }
    return [...byName.values()];
  }

  /** By job name. An instance that still waits counts with its wait so far. */
  longestWaits(): [string, number][] {
    for (const { job, sinceMs } of this.waiting) this.noteWait(job, sinceMs[0] as number);
    return [...this.longestWaitMs];
  }

  private nodesFor(job: OtherJob): WorldNode[] {
    return [...this.world.nodes.values()].filter(
      (node) => node.spec.eligible && hasLabels(node.spec.labels, job.nodeLabels) && this.hasPlace(job, node),
    );
  }

  private hasPlace({ name, maxPerNode }: OtherJob, node: WorldNode): boolean {
    return maxPerNode === undefined || (this.running.get(node) ?? []).filter((one) => one === name).length < maxPerNode;
  }

  private place(job: OtherJob, node: WorldNode, sinceMs: number): void {
    const { world } = this;
    const { shape, runsForMs, returnsAfterMs } = job;
    this.noteWait(job, sinceMs);
    const names = this.running.get(node) ?? [];
    this.running.set(node, names);
    names.push(job.name);
    this.occupy(node, shape);
    if (runsForMs === undefined) return;
    world.at(world.nowMs + runsForMs, () => {
      names.splice(names.indexOf(job.name), 1);
      this.occupy(node, times(shape, -1));
      this.placeWaiting();
      if (returnsAfterMs !== undefined) world.at(world.nowMs + returnsAfterMs, () => this.submit(job, 1));
    });
  }

  private occupy(node: WorldNode, room: Resources): void {
    node.free = minus(node.free, room);
    node.spec = { ...node.spec, foreign: plus(node.spec.foreign, room) };
    this.onChange();
  }

  private noteWait({ name }: OtherJob, sinceMs: number): void {
    this.longestWaitMs.set(name, Math.max(this.longestWaitMs.get(name) ?? 0, this.world.nowMs - sinceMs));
  }
}
