import { nearest, unknownName } from "../../src/config/parsing/nearest.js";
import { counted } from "../../src/model/format.js";
import { InputError } from "../../src/model/problems.js";

const MAX_LISTED = 100;

export interface NamedPool {
  readonly name: string;
  readonly queues: readonly string[];
}

const exact = (name: string): string => name;
const loose = (name: string): string => name.trim().normalize().toLowerCase();
const isFirstWithItsQueue = (pool: NamedPool, _: number, all: readonly NamedPool[]): boolean =>
  all.find(({ queues }) => queues[0] === pool.queues[0]) === pool;

/** Finds the pool that a trace means by a pool's name or one of its queues, and gathers the names that mean none. */
export class PoolNames {
  private readonly known = new Map<string, string>();
  private readonly unknown = new Map<string, { readonly line: number; rows: number }>();

  constructor(private readonly pools: readonly NamedPool[]) {}

  /** An unknown name is returned as it is, and refused at the end with all the others. */
  poolFor(text: string, line: number): string {
    const known = this.known.get(text);
    if (known !== undefined) return known;
    const seen = this.unknown.get(text);
    const [match, rival] = seen ? [] : this.matches(text);
    if (rival) throw new InputError(`"${text}" could mean pool ${match?.name} or pool ${rival.name}`);
    if (match) this.known.set(text, match.name);
    else if (seen) seen.rows++;
    else if (this.unknown.set(text, { line, rows: 1 }).size > MAX_LISTED) throw new InputError(this.refusal());
    return match?.name ?? text;
  }

  refuseUnknown(file: string): void {
    const [first] = this.unknown.values();
    if (first) throw new InputError(`${file}:${first.line}: ${this.refusal()}`);
  }

  private matches(text: string): readonly NamedPool[] {
    const tries = [exact, loose].flatMap((spelling) => [
      this.pools.filter(({ name }) => spelling(name) === spelling(text)),
      // The load of all pools with the same first queue arrives in that one queue, so any of them will do.
      this.pools.filter(({ queues: [first = ""] }) => spelling(first) === spelling(text)).filter(isFirstWithItsQueue),
      this.pools.filter(({ queues }) => queues.some((queue) => spelling(queue) === spelling(text))),
    ]);
    return tries.find((pools) => pools.length > 0) ?? [];
  }

  private refusal(): string {
    const valid = this.pools.flatMap(({ name, queues }) => [name, ...queues]);
    const remedy = "Each name in a trace must be a pool of the scenario, or a pool's queue.";
    const [only = "", ...others] = this.unknown.keys();
    if (others.length === 0) return `${unknownName("pool", only, valid)}\n${remedy}`;
    const lines = Array.from(this.unknown, ([name, { line, rows }]) => {
      const hint = valid.length > 0 ? `; nearest: "${nearest(name, valid)}"` : "";
      return `  "${name.slice(0, 80)}": ${counted(rows, "row")} from line ${line}${hint}`;
    });
    const count = lines.length > MAX_LISTED ? `more than ${MAX_LISTED}` : lines.length;
    return [`the trace names ${count} unknown pools or queues:`, ...lines, remedy].join("\n");
  }
}
