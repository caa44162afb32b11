import { faultNode, faultPool } from "../../simulator/faults/draw.js";
import type { FaultPool, Setup } from "../../simulator/faults/setup.js";
import { type Adapt, Simulation } from "../../simulator/faults/simulation.js";
import type { Node } from "../../src/model/snapshot.js";
import type { Control, ScalerEvent } from "../../src/scaler/api.js";
import { DEFAULT_SCALER_SETTINGS, type ScalerSettings } from "../../src/scaler/settings.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const INTERVAL = 5 * SECOND;
export const NEVER = Number.POSITIVE_INFINITY;

export const cores = (cpu: number) => ({ cpu, memoryMb: cpu * 1024, gpu: 0 });

export function present<T>(value: T | null | undefined): T {
  if (value === undefined || value === null) throw new Error("a value is missing");
  return value;
}

export interface RigOptions
  extends Partial<Pick<Setup, "isCalm" | "source" | "maxAttempts" | "view" | "pills" | "daemons" | "tickMs">> {
  /** Cores of the nodes n1, n2 and so on. One of 4 by default. */
  readonly nodes?: readonly (number | Node)[];
  /** Workers have one core and start in 5 s by default. */
  readonly pools: Record<string, Partial<FaultPool>>;
  readonly settings?: Partial<ScalerSettings>;
  readonly adapt?: Adapt;
}

/** The scaler in the fault simulation's world, with no faults but those that a test sets. The judge watches every test. */
export class Rig {
  readonly simulation: Simulation;
  /** Each has the true time as `t`. Iterations and their readings are left out. */
  readonly log: (ScalerEvent & { t: number })[] = [];
  /** Calls that were made to the cluster, such as `pill a-d1-1`. */
  readonly writes: string[] = [];

  constructor({ nodes = [4], pools, settings, adapt = (parts) => parts, ...rest }: RigOptions) {
    const waits = { scaleAfterMs: MINUTE, observeWindowMs: MINUTE, forceKillAfterMs: 2 * MINUTE };
    const setup: Setup = {
      seed: 1,
      nodes: nodes.map((node, index) => (typeof node === "number" ? faultNode(`n${index + 1}`, cores(node)) : node)),
      pools: Object.entries(pools).map(([name, fields]) =>
        faultPool(name, { shape: cores(1), startupMs: 5000, ...fields }),
      ),
      settings: { ...DEFAULT_SCALER_SETTINGS, intervalMs: INTERVAL, ...waits, ...settings },
      view: "activity",
      pills: "signal",
      speculates: false,
      daemons: 1,
      tickMs: SECOND,
      ...rest,
    };
    this.simulation = new Simulation(setup, (parts) =>
      adapt({
        ...parts,
        onEvent: (event) => {
          parts.onEvent(event);
          if (event.type !== "iterated") this.log.push({ ...event, t: this.now });
        },
      }),
    );
    this.world.trace = (line) => {
      const write = /^d\d+: ((?:start|pill|kill|remove) \S+)/.exec(line)?.[1];
      if (write) this.writes.push(write);
    };
  }

  get world() {
    return this.simulation.world;
  }

  get faults() {
    return this.world.chances;
  }

  get now() {
    return this.world.nowMs;
  }

  get daemon() {
    return this.simulation.leader ?? present(this.simulation.daemons[0]);
  }

  get scaler() {
    return this.daemon.scaler;
  }

  get stored() {
    return JSON.parse(this.simulation.store.text ?? "null");
  }

  pool(name: string) {
    return present(this.world.pools.get(name));
  }

  node(id: string) {
    return present(this.world.nodes.get(id));
  }

  publish(pool: string, tasks: number, durationMs: number) {
    for (let task = 0; task < tasks; task++) this.world.tasks.publish(pool, durationMs, this.now);
  }

  publishPoison(pool: string, tasks = 1) {
    for (let task = 0; task < tasks; task++) this.world.tasks.publish(pool, SECOND, this.now, { isPoison: true });
  }

  /** As an edit of `worker.yml` that changes how workers are launched. */
  edit(name: string, revision: string, fields: Partial<FaultPool> = {}) {
    this.pool(name).spec = { ...this.pool(name).spec, launchRevision: revision, fileRevision: revision, ...fields };
  }

  deleteFolder(name: string) {
    this.pool(name).folderGone = true;
    this.simulation.judge.goneSinceMs.set(this.pool(name), this.now);
  }

  deleteQueue(name: string) {
    this.pool(name).queueGone = true;
    this.simulation.judge.goneSinceMs.set(this.pool(name), this.now);
  }

  run(forMs: number) {
    return this.simulation.run(forMs);
  }

  /** Gives how long it took. */
  async until(condition: () => unknown, withinMs = HOUR) {
    const fromMs = this.now;
    await this.simulation.run(withinMs, () => Boolean(condition()));
    if (!condition()) throw new Error(`not within ${withinMs / SECOND} s: ${condition}`);
    return this.now - fromMs;
  }

  untilDone(withinMs = HOUR) {
    return this.until(() => this.world.tasks.unfinished.size === 0, withinMs);
  }

  /** Kills the daemon, and runs until another has made one iteration. */
  async restart(downForMs = SECOND) {
    this.simulation.restart(0, downForMs);
    await this.run(downForMs + SECOND);
  }

  control(control: Control) {
    return this.scaler.control(control);
  }

  workers(pool: string) {
    return this.world.workersOf(pool);
  }

  ids(pool: string) {
    return this.workers(pool).map(({ id }) => id);
  }

  count(pool: string) {
    return this.workers(pool).length;
  }

  status(pool: string) {
    return present(this.scaler.status().pools.find(({ name }) => name === pool));
  }

  get warnings() {
    return this.scaler.status().warnings.join("\n");
  }

  events<T extends ScalerEvent["type"]>(type: T) {
    return this.log.filter((event) => event.type === type) as (ScalerEvent & { type: T; t: number })[];
  }

  sent(verb: "start" | "pill" | "kill" | "remove") {
    return this.writes.filter((write) => write.startsWith(verb)).map((write) => write.slice(verb.length + 1));
  }
}

/** Pool `a` fills the cluster with tasks of the given length, and has more waiting. */
export async function filled(options: Partial<RigOptions> = {}, taskMs = 10 * MINUTE) {
  const rig = new Rig({ ...options, pools: { a: {}, ...options.pools } });
  rig.publish("a", 500, taskMs);
  await rig.run(30 * SECOND);
  return rig;
}
