import type { FakeAgent, World } from "./world.js";

/** A Mesos master's list of agents, as it was `lagMs` ago. */
export class MesosApi {
  lagMs: number;
  readonly #world: World;
  readonly #history: { atMs: number; json: string }[] = [];

  constructor(world: World, lagMs = 0) {
    this.#world = world;
    this.lagMs = lagMs;
    this.observe();
  }

  observe() {
    const json = JSON.stringify({
      slaves: this.#world.agents.map((agent) => this.#shown(agent)),
      recovered_slaves: [],
    });
    if (json !== this.#history.at(-1)?.json) this.#history.push({ atMs: Date.now(), json });
  }

  agents() {
    this.observe();
    return JSON.parse((this.#history.findLast(({ atMs }) => atMs <= Date.now() - this.lagMs) ?? this.#history[0]).json);
  }

  #shown({
    hostname,
    cpus,
    mem,
    gpus = 0,
    attributes = {},
    reserved,
    active = true,
    deactivated,
    draining,
    region,
    hidesUse,
  }: FakeAgent) {
    const used = this.#world.used(hostname);
    const taken = { cpus: 0, mem: 0, ...reserved };
    const unreserved = { cpus: cpus - taken.cpus, mem: mem - taken.mem, gpus };
    const items = (role: string, amounts: object) =>
      Object.entries(amounts).map(([name, value]) => ({ name, role, type: "SCALAR", scalar: { value } }));
    return {
      id: `${hostname}-S0`,
      hostname,
      attributes,
      active,
      deactivated,
      ...(draining && { drain_info: { state: "DRAINING", config: { mark_gone: false } } }),
      ...(region && { domain: { fault_domain: { region: { name: region }, zone: { name: "a" } } } }),
      resources: { cpus, mem, gpus, disk: 10_000, ports: "[31000-32000]" },
      unreserved_resources: unreserved,
      reserved_resources: reserved ? { database: reserved } : {},
      used_resources: { cpus: used.cpus + taken.cpus, mem: used.mem + taken.mem, gpus: used.gpus },
      used_resources_full: hidesUse ? [] : [...items("*", used), ...items("database", reserved ?? {})],
      // All that is free is on offer, as on a cluster with a hungry framework.
      offered_resources: { cpus: unreserved.cpus - used.cpus, mem: unreserved.mem - used.mem },
    };
  }
}
