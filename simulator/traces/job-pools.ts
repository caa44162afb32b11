import { counted } from "../../src/model/format.js";
import { fits, type Resources } from "../../src/model/resources.js";
import type { Node } from "../../src/model/snapshot.js";
import { usableRoom } from "../../src/planner/policy/can-host.js";
import { scenarioPool } from "../scenario/pools.js";
import type { ScenarioPool } from "../scenario/scenario.js";
import type { JobSize } from "./swf.js";

const bySize = (a: Resources, b: Resources): number => a.cpu - b.cpu || a.memoryMb - b.memoryMb;
const powerOfTwo = (value: number): number => 2 ** Math.ceil(Math.log2(Math.max(1, value)));

/**
 * Finds the pool for a log's job: the smallest of the scenario's that holds it or, where the scenario
 * has none, one made from the job's size, rounded up to powers of two. A job too large for all gets the largest.
 */
export class JobPools {
  private readonly derived = new Map<string, ScenarioPool>();
  private readonly given: readonly ScenarioPool[];
  private readonly rooms: readonly Resources[];
  private readonly memoryPerCpuMb: number;
  private oversized = 0;

  constructor(given: readonly ScenarioPool[], nodes: readonly Node[]) {
    this.given = given.toSorted((a, b) => bySize(a.shape, b.shape));
    this.rooms = [...new Map(nodes.map((node) => [JSON.stringify(usableRoom(node)), usableRoom(node)])).values()].sort(
      bySize,
    );
    this.memoryPerCpuMb = Math.min(1024, ...this.rooms.map((room) => room.memoryMb / room.cpu));
  }

  get pools(): ScenarioPool[] {
    return [...this.derived.values()].sort((a, b) => bySize(a.shape, b.shape));
  }

  get notes(): string[] {
    const largest = this.given.length > 0 ? "pool's worker" : "node";
    return this.oversized > 0
      ? [`${counted(this.oversized, "job")} asked for more than the largest ${largest}, and ran on that`]
      : [];
  }

  nameFor(size: JobSize): string {
    const asked = { cpu: size.cpu, memoryMb: size.memoryMb ?? 0, gpu: 0 };
    if (this.given.length > 0) return this.holder(this.given, ({ shape }) => fits(asked, shape))?.name ?? "";
    const room = this.holder(this.rooms.toReversed(), (room) => fits(asked, room), 0) ?? asked;
    const cpu = Math.min(room.cpu, powerOfTwo(size.cpu));
    const memory = Math.min(
      room.memoryMb,
      size.memoryMb ? 1024 * powerOfTwo(size.memoryMb / 1024) : cpu * this.memoryPerCpuMb,
    );
    const name = size.memoryMb ? `c${cpu}-m${memory / 1024}` : `c${cpu}`;
    if (!this.derived.has(name)) this.derived.set(name, scenarioPool(name, { cpu, memory }));
    return name;
  }

  private holder<T>(choices: readonly T[], holds: (choice: T) => boolean, largest = -1): T | undefined {
    const found = choices.find(holds);
    if (!found) this.oversized++;
    return found ?? choices.at(largest);
  }
}
