import { countFitting, type Resources } from "../../src/model/resources.js";
import type { Database, ScenarioPool } from "../scenario/scenario.js";
import { linkedPools } from "../scenario/shared-queues.js";

/** Nodes that are alike. */
export interface NodeKind {
  readonly room: Resources;
  readonly slowdown: number;
  /** The pools that can run on it. */
  readonly pools: readonly ScenarioPool[];
  /** Counts in the order of `pools`. Without them, the node holds fractions of workers. */
  readonly fillings: readonly (readonly number[])[] | undefined;
}

/** A stretch of time. The last ends with the makespan. */
export interface Period {
  readonly fromS: number;
  readonly nodes: ReadonlyMap<NodeKind, number>;
  /** By pool, the task seconds that cannot begin before this period. */
  readonly laterWorkS: readonly number[];
}

type Term = readonly [factor: number, variable: string];

const linear = (terms: readonly Term[]): string =>
  terms.map(([factor, name]) => `${factor < 0 ? "-" : "+"} ${Math.abs(factor)} ${name}`).join("\n ");

/** The linear program, in CPLEX's LP format, whose least `last` is the length of the last period. */
export function linearProgram(
  periods: readonly Period[],
  pools: readonly ScenarioPool[],
  databases: readonly Database[],
): string {
  const rows: string[] = [];
  // Pools that share queues are taken to do any of each other's work, which can only lower the bound.
  const linked = linkedPools(pools);
  const work = (period: number, pool: ScenarioPool): string => `w${period}_${pools.indexOf(pool)}`;
  for (const [index, { fromS, nodes, laterWorkS }] of periods.entries()) {
    const untilS = periods[index + 1]?.fromS;
    const atMost = (terms: readonly Term[], perSecond: number): void => {
      if (terms.length === 0 || !Number.isFinite(perSecond)) return;
      if (untilS === undefined) rows.push(`${linear([...terms, [-perSecond, "last"]])} <= 0`);
      else rows.push(`${linear(terms)} <= ${perSecond * (untilS - fromS)}`);
    };
    const supply = new Map(pools.map((pool): [ScenarioPool, Term[]] => [pool, []]));
    for (const [kindIndex, [kind, count]] of [...nodes].entries()) {
      for (const [pool, workers, name] of shareNodes(kind, count, `x${index}_${kindIndex}`, atMost)) {
        supply.get(pool)?.push([(-workers * pool.concurrency) / kind.slowdown, name]);
      }
    }
    for (const [poolIndex, pool] of pools.entries()) {
      rows.push(`${linear([[1, work(index, pool)], ...(supply.get(pool) ?? [])])} <= 0`);
      atMost([[1, work(index, pool)]], pool.max * pool.concurrency);
      const group = linked[poolIndex] ?? [];
      if (group[0] !== poolIndex) continue;
      const fromNowOn = group.flatMap((member) =>
        periods.slice(index).map((_, offset): Term => [1, work(index + offset, pools[member] as ScenarioPool)]),
      );
      rows.push(`${linear(fromNowOn)} >= ${group.reduce((total, member) => total + (laterWorkS[member] ?? 0), 0)}`);
    }
    for (const database of databases) {
      const clients = pools.filter(({ name }) => database.pools.includes(name));
      atMost(
        clients.map((pool) => [1, work(index, pool)]),
        database.capacity,
      );
    }
  }
  return `Minimize\n length: last\nSubject To\n${rows.map((row, index) => ` r${index}: ${row}`).join("\n")}\nEnd\n`;
}

/** Limits how the nodes of one kind spend a period. Returns the workers that each variable's seconds give each pool. */
function shareNodes(
  { room, pools, fillings }: NodeKind,
  count: number,
  prefix: string,
  atMost: (terms: readonly Term[], perSecond: number) => void,
): [pool: ScenarioPool, workers: number, variable: string][] {
  const name = (index: number): string => `${prefix}_${index}`;
  if (fillings) {
    atMost(
      fillings.map((_, index) => [1, name(index)]),
      count,
    );
    return fillings.flatMap((filling, index) =>
      pools.flatMap((pool, at): [ScenarioPool, number, string][] =>
        filling[at] ? [[pool, filling[at], name(index)]] : [],
      ),
    );
  }
  for (const resource of ["cpu", "memoryMb", "gpu"] as const) {
    if (room[resource] > 0)
      atMost(
        pools.map(({ shape }, index) => [shape[resource] / room[resource], name(index)]),
        count,
      );
  }
  for (const [index, { shape, maxPerNode = Number.POSITIVE_INFINITY }] of pools.entries())
    atMost([[1, name(index)]], count * Math.min(maxPerNode, countFitting(shape, room)));
  return pools.map((pool, index) => [pool, 1, name(index)]);
}
