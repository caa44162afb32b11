import { DAY_MS } from "../src/config/parsing/time-zone.js";
import { counted, formatDuration, formatResources } from "../src/model/format.js";
import { canHost } from "../src/planner/policy/can-host.js";
import type { Scenario } from "./scenario/scenario.js";
import { StuckError } from "./stuck-error.js";
import type { WorldPool } from "./world/state.js";
import type { World } from "./world/world.js";

/** Ends a run in which no task has finished for far longer than any task, start-up or setting could explain. */
export class Watchdog {
  private readonly giveUpAfterMs: number;
  private readonly lastEventMs: number;
  private finished = 0;
  private progressAtMs = 0;
  private interruptedAtMs = 0;

  constructor(
    private readonly world: World,
    { workload, pools, settings, events, crashes }: Scenario,
  ) {
    const finite = (...all: number[]): number[] => all.filter(Number.isFinite);
    const longestTaskMs = workload.durationMs.reduce((a, b) => Math.max(a, b), 0);
    const delaysMs = finite(settings.intervalMs, settings.scaleAfterMs, settings.forceKillAfterMs);
    this.giveUpAfterMs = DAY_MS + 10 * Math.max(longestTaskMs, ...delaysMs, ...pools.map((pool) => pool.startupMs));
    this.lastEventMs = Math.max(events.at(-1)?.atMs ?? 0, ...finite(...crashes.map((period) => period.untilMs)));
    world.watch({
      taskInterrupted: () => {
        this.interruptedAtMs = world.nowMs;
      },
    });
  }

  check(strategy: string): void {
    const { world } = this;
    if (world.finished > this.finished || world.outstanding === 0) this.progressAtMs = world.nowMs;
    this.finished = world.finished;
    if (world.nowMs - Math.max(this.progressAtMs, this.lastEventMs) < this.giveUpAfterMs) return;
    const pools = [...world.pools.values()];
    // A slow node or a database can stretch a task any length, but an undisturbed one does end.
    if (this.interruptedAtMs <= this.progressAtMs && pools.some((pool) => pool.inFlight > 0)) return;
    const stuck = pools.filter((pool) => pool.published > pool.completed).map((pool) => this.describe(pool));
    const stalledFor = formatDuration(world.nowMs - this.progressAtMs);
    throw new StuckError(`${strategy} can never finish: no task has ended for ${stalledFor}, and ${stuck.join("; ")}`);
  }

  private describe({ spec, published, completed }: WorldPool): string {
    const hasNode = [...this.world.nodes.values()].some((node) => canHost(node.spec, spec));
    const cause = hasNode ? "" : `, as no node is left that fits ${formatResources(spec.shape)}`;
    return `pool ${spec.name} still has ${counted(published - completed, "task")}${cause}`;
  }
}
