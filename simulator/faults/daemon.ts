import { setImmediate as settled } from "node:timers/promises";
import { plan } from "../../src/planner/planner.js";
import type { Cluster } from "../../src/ports/cluster.js";
import type { Queues } from "../../src/ports/queues.js";
import { brokerOf } from "../../src/queues/declarations.js";
import type { Scaler, ScalerEvent, ScalerParts } from "../../src/scaler/api.js";
import { createScaler } from "../../src/scaler/scaler.js";
import { type Judge, LastReadings } from "./judge.js";
import type { Readings } from "./readings.js";
import type { SharedStore } from "./shared-store.js";
import type { WasteJudge } from "./waste-judge.js";
import type { FaultWorld } from "./world.js";
import type { Writes } from "./writes.js";

export interface DaemonParts {
  readonly world: FaultWorld;
  readonly readings: Readings;
  readonly writes: Writes;
  readonly store: SharedStore;
  readonly judge: Judge;
  readonly wasteJudge: WasteJudge | undefined;
  /** May replace some of a scaler's parts. */
  readonly adapt: (parts: ScalerParts) => ScalerParts;
}

const unused = { check: async () => [], close: async () => {} };

/** One process that runs the shipped scaler. It may die or freeze at any call to a port. */
export class Daemon {
  readonly scaler: Scaler;
  isDead = false;
  readonly #shared: DaemonParts;
  readonly #name: string;
  readonly #lastRead = new LastReadings();
  #iteration: Promise<void> | undefined;
  #dueAtMs = 0;
  #freeze: { readonly untilMs: number; readonly waiting: (() => void)[] } | undefined;
  #onFreeze = (): void => {};

  constructor(name: string, shared: DaemonParts) {
    this.#name = name;
    this.#shared = shared;
    this.scaler = createScaler(shared.adapt(this.#parts()));
  }

  /** It leads, and would answer a request. */
  get isInCharge(): boolean {
    return !this.isDead && !this.#freeze && this.#shared.store.holds(this);
  }

  /** One tick. Gives a promise only if it has work to do. */
  step(): Promise<void> | undefined {
    const { world, store } = this.#shared;
    if (this.isDead || world.nowMs < (this.#freeze?.untilMs ?? 0)) return undefined;
    if (store.holds(this)) store.claim(this);
    const thawed = this.#freeze;
    this.#freeze = undefined;
    for (const resume of thawed?.waiting ?? []) resume();
    if (!thawed && world.nowMs < this.#dueAtMs) return undefined;
    return this.untilFrozen(() => {
      this.#iteration ??= this.scaler.iterate().then(() => {
        this.#iteration = undefined;
        this.#dueAtMs = world.nowMs + world.setup.settings.intervalMs;
      });
      return this.#iteration;
    });
  }

  /** Lets it work until it is done, or has frozen on the way. */
  async untilFrozen(work: () => Promise<void>): Promise<void> {
    await new Promise<void>((resolve, reject) => {
      this.#onFreeze = resolve;
      work().then(resolve, reject);
    });
    if (this.#freeze) await settled();
  }

  freeze(forMs: number): void {
    this.#freeze ??= { untilMs: this.#shared.world.nowMs + forMs, waiting: [] };
    this.#trace(`freezes for ${forMs / 1000}s`);
    this.#onFreeze();
  }

  die(): void {
    this.isDead = true;
    this.#trace("dies");
  }

  /** Any call to a port. */
  async #call<T>(effect: () => T): Promise<T> {
    const { world } = this.#shared;
    if (!this.isDead && world.happens("daemonDeaths")) this.die();
    if (this.isDead) throw new Error("the daemon is dead");
    try {
      const result = effect();
      if (!world.happens("timeouts")) return result;
      this.freeze(world.random.between(3, 10) * 1000);
      throw new Error("timed out");
    } finally {
      if (world.happens("daemonFreezes")) this.freeze(world.random.between(1, 90) * 1000);
      const freeze = this.#freeze;
      if (freeze) await new Promise<void>((resume) => freeze.waiting.push(resume));
    }
  }

  #write(what: string, effect: () => void): Promise<void> {
    const { world, store, judge } = this.#shared;
    return this.#call(() => {
      this.#trace(what);
      judge.written(what, store.holds(this));
      if (world.happens("writeErrors")) throw new Error("the cluster refused");
      if (world.happens("lateWrites")) {
        world.at(world.nowMs + world.random.between(1, 4) * 1000, () => ignoringErrors(effect));
        throw new Error("timed out");
      }
      effect();
      if (world.happens("lostReplies")) throw new Error("the reply was lost");
    });
  }

  #parts(): ScalerParts {
    const { world, readings, store } = this.#shared;
    const bornAtMs = world.nowMs;
    let launched = 0;
    return {
      pools: { read: () => this.#call(() => readings.pools()) },
      cluster: this.#cluster(),
      queues: this.#queues(),
      clock: { nowMs: () => world.wallMs, monotonicMs: () => world.nowMs - bornAtMs },
      store: {
        read: () => this.#call(() => store.read()),
        write: (value, revision) => this.#call(() => store.write(value, revision)),
        setAside: () => this.#call(() => store.keepCopy()),
      },
      lease: {
        acquire: () => this.#call(() => store.claim(this)),
        isHeld: () => !this.isDead && store.holds(this),
        release: async () => store.release(this),
      },
      planner: plan,
      settings: world.setup.settings,
      newWorkerId: (pool) => `${pool}-${this.#name}-${++launched}`,
      workerEnv: () => ({}),
      onEvent: (event) => this.#hear(event),
    };
  }

  #cluster(): Cluster {
    const { readings, writes } = this.#shared;
    return {
      ...unused,
      read: async () => {
        this.#lastRead.cluster = await this.#call(() => readings.cluster());
        return this.#lastRead.cluster;
      },
      start: (launch) => this.#write(`start ${launch.id} on ${launch.node}`, () => writes.start(launch)),
      pill: (id, limitMs) => this.#write(`pill ${id}`, () => writes.pill(id, limitMs)),
      kill: (id) => this.#write(`kill ${id}`, () => writes.kill(id)),
      remove: (id) => this.#write(`remove ${id}`, () => writes.remove(id)),
    };
  }

  #queues(): Queues {
    const { world, readings, writes } = this.#shared;
    return {
      ...unused,
      check: async (specs) =>
        [...readings.queues(specs).values()].flatMap((reading) =>
          reading.kind === "known" ? [] : [{ severity: "error", message: reading.cause }],
        ),
      read: async (specs) => {
        this.#lastRead.queues = new Map();
        this.#lastRead.queues = await this.#call(() => readings.queues(specs));
        return this.#lastRead.queues;
      },
      brokerOf: ({ source }) => brokerOf(source),
      redelivers: ({ name }) => world.pools.get(name)?.spec.redelivers ?? true,
      workerEnded: (id, ending) => this.#call(() => writes.workerEnded(id, ending)),
    };
  }

  #hear(event: ScalerEvent): void {
    if (this.isDead) return;
    if (event.type === "error-mode-began") this.#shared.wasteJudge?.errorModeBegan(event.pool);
    if (event.type === "planned") this.#shared.judge.planned(event.plan, this.#lastRead);
    if (!this.#shared.world.trace || event.type === "iterated") return;
    const { atMs: _, type, ...rest } = event;
    if (event.type !== "planned") this.#trace(`${type} ${JSON.stringify(rest)}`);
    else for (const stop of event.plan.stop) this.#trace(`plans to ${stop.how} ${stop.worker}: ${stop.reason}`);
  }

  #trace(line: string): void {
    this.#shared.world.trace?.(`${this.#name}: ${line}`);
  }
}

/** Nobody waits for the answer to a write that has timed out. */
function ignoringErrors(effect: () => void): void {
  try {
    effect();
  } catch {}
}
