import { messageOf } from "../../src/model/problems.js";
import type { Control, ScalerParts } from "../../src/scaler/api.js";
import { Daemon, type DaemonParts } from "./daemon.js";
import { Judge } from "./judge.js";
import { Readings } from "./readings.js";
import type { Setup } from "./setup.js";
import { SharedStore } from "./shared-store.js";
import { WasteJudge } from "./waste-judge.js";
import { FaultWorld } from "./world.js";
import { Writes } from "./writes.js";

export type Adapt = (parts: ScalerParts) => ScalerParts;

/** A world, the daemons in it, and the judge that watches them. */
export class Simulation {
  readonly world: FaultWorld;
  readonly judge: Judge;
  /** In a calm world only. */
  readonly wasteJudge: WasteJudge | undefined;
  readonly store: SharedStore;
  /** One for each host. A dead one is replaced after a while. */
  readonly daemons: Daemon[] = [];
  readonly #shared: DaemonParts;
  readonly #beingReplaced = new WeakSet<Daemon>();
  #booted = 0;

  constructor(setup: Setup, adapt: Adapt = (parts) => parts) {
    const world = new FaultWorld(setup);
    const judge = new Judge(world);
    const store = new SharedStore(world, judge);
    this.world = world;
    this.judge = judge;
    this.wasteJudge = setup.isCalm ? new WasteJudge(world, judge) : undefined;
    this.store = store;
    this.#shared = {
      world,
      judge,
      wasteJudge: this.wasteJudge,
      store,
      adapt,
      readings: new Readings(world),
      writes: new Writes(world, judge),
    };
    world.pillSource = () => this.leader?.scaler;
    for (let host = 0; host < setup.daemons; host++) this.#boot(host);
  }

  get leader(): Daemon | undefined {
    return this.daemons.find((daemon) => daemon.isInCharge);
  }

  /** Lets time pass, or stops early once `isDone`. Rejects with the first `Violation`. */
  async run(forMs: number, isDone?: () => boolean): Promise<void> {
    const { world, judge } = this;
    const untilMs = world.nowMs + forMs;
    while (world.nowMs < untilMs && !isDone?.()) {
      for (const [host, daemon] of this.daemons.entries()) {
        const working = daemon.step();
        if (working) await working;
        if (daemon.isDead) this.#replaceSoon(host, daemon);
      }
      world.tick();
      judge.tick();
      this.wasteJudge?.tick();
      if (judge.violation) throw judge.violation;
    }
  }

  /** Kills a host's daemon, and starts another after `downForMs`. */
  restart(host: number, downForMs: number): void {
    const daemon = this.daemons[host];
    if (!daemon || this.#beingReplaced.has(daemon)) return;
    if (!daemon.isDead) daemon.die();
    this.#beingReplaced.add(daemon);
    this.world.at(this.world.nowMs + downForMs, () => {
      this.store.release(daemon);
      this.#boot(host);
    });
  }

  /** Says whether a leader has confirmed it. One that has not may take effect all the same. */
  async control(control: Control): Promise<boolean> {
    const { leader, world } = this;
    let confirmed = false;
    world.trace?.(`operator: ${JSON.stringify(control)}`);
    await leader?.untilFrozen(async () => {
      try {
        await leader.scaler.control(control);
        confirmed = true;
      } catch (error) {
        world.trace?.(`operator: refused: ${messageOf(error)}`);
      }
    });
    return confirmed;
  }

  #replaceSoon(host: number, daemon: Daemon): void {
    if (!this.#beingReplaced.has(daemon))
      this.restart(host, this.world.random.pick([1000, 1000, 5000, 20_000, 60_000]));
  }

  #boot(host: number): void {
    this.daemons[host] = new Daemon(`d${++this.#booted}`, this.#shared);
  }
}
