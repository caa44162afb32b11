import { DAY_MS } from "../src/config/parsing/time-zone.js";
import { counted, formatDuration, formatResources } from "../src/model/format.js";
import { fits } from "../src/model/resources.js";
import { canHost } from "../src/planner/policy/can-host.js";
import type { Scenario } from "./scenario/scenario.js";
import type { Controller } from "./strategies/strategy.js";
import { StuckError } from "./stuck-error.js";
import type { WorldPool } from "./world/state.js";
import type { World } from "./world/world.js";

/** Ends a run in which no task has finished for far longer than any task, start-up or setting could explain. */
export class Watchdog {
  private readonly giveUpAfterMs: number;
  private readonly lastEventMs: number;
  private finished = 0;
  private progressAtMs = 0;
  private readonly interruptedAtMs = new Map<WorldPool, number>();
  private readonly crashes: Scenario["crashes"];

  constructor(
    private readonly world: World,
    { workload, pools, settings, events, crashes }: Scenario,
  ) {
    const finite = (...all: number[]): number[] => all.filter(Number.isFinite);
    const longestTaskMs = workload.durationMs.reduce((a, b) => Math.max(a, b), 0);
    const delaysMs = finite(settings.intervalMs, settings.scaleAfterMs, settings.forceKillAfterMs);
    this.giveUpAfterMs = DAY_MS + 10 * Math.max(longestTaskMs, ...delaysMs, ...pools.map((pool) => pool.startupMs));
    this.lastEventMs = Math.max(events.at(-1)?.atMs ?? 0, ...finite(...crashes.map((period) => period.untilMs)));
    this.crashes = crashes;
    world.watch({
      taskInterrupted: ({ worker }) => void this.interruptedAtMs.set(worker.pool, world.nowMs),
    });
  }

  check(strategy: string, controller: Controller): void {
    const { world } = this;
    if (world.finished > this.finished || world.outstanding === 0) this.progressAtMs = world.nowMs;
    this.finished = world.finished;
    if (world.nowMs - Math.max(this.progressAtMs, this.lastEventMs) < this.giveUpAfterMs) return;
    const pools = [...world.pools.values()];
    // A slow node or a database can stretch a task any length, but an undisturbed one does end.
    const isUndisturbed = [...this.interruptedAtMs.values()].every((atMs) => atMs <= this.progressAtMs);
    if (isUndisturbed && pools.some(({ queue }) => queue.inFlight > 0)) return;
    const stuck = pools
      .filter(({ queue }) => queue.published > queue.completed)
      .map((pool) => this.describe(pool, controller));
    const stalledFor = formatDuration(world.nowMs - this.progressAtMs);
    throw new StuckError(`${strategy} can never finish: no task has ended for ${stalledFor}, and ${stuck.join("; ")}`);
  }

  private describe(pool: WorldPool, controller: Controller): string {
    const { spec, queue } = pool;
    const cause = this.causeFor(pool) ?? controller.explain?.(spec.name);
    return `pool ${spec.name} still has ${counted(queue.published - queue.completed, "task")}${cause ? `: ${cause}` : ""}`;
  }

  private causeFor(pool: WorldPool): string | undefined {
    const { spec } = pool;
    const nodes = [...this.world.nodes.values()].filter((node) => canHost(node.spec, spec));
    if (nodes.length === 0)
      return `no node is left that fits ${formatResources(spec.shape)}, after the scenario's events`;
    const crashes = this.crashes.find((period) => period.pool === spec.name && period.untilMs > this.world.nowMs);
    if (crashes)
      return `its workers keep crashing, with the meanLife of ${formatDuration(crashes.meanLifeMs)} in crashes`;
    if ((this.interruptedAtMs.get(pool) ?? 0) > this.progressAtMs) {
      return "they are killed before they end; see scaling.force-kill-after, scaling.supervisor and tasks.max-duration";
    }
    if (pool.workers.size > 0 || nodes.some((node) => fits(spec.shape, node.free))) return undefined;
    const holders = new Set(nodes.flatMap((node) => Array.from(node.workers, (worker) => worker.pool.spec)));
    const names = Array.from(holders, ({ name, min }) => (min > 0 ? `${name} (min: ${min})` : name));
    return `the nodes that fit it are held by ${holders.size === 1 ? "pool" : "pools"} ${names.join(", ")}`;
  }
}
