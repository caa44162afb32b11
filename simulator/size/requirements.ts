import { unknownName } from "../../src/config/parsing/nearest.js";
import { InputError } from "../../src/model/problems.js";
import { exactDuration, parseDuration, parseNumber, parsePercent } from "../../src/model/units.js";
import type { Figures } from "../figures.js";
import { formatSeconds } from "../output/comparison.js";
import type { ScenarioPool } from "../scenario/scenario.js";

interface Unit {
  parse(text: string): number;
  format(value: number): string;
}

const TIME: Unit = { parse: (text) => parseDuration(text) / 1000, format: formatSeconds };
const COUNT: Unit = { parse: parseNumber, format: String };
/** `1%`, or `0.01` as in the JSON. */
const SHARE: Unit = {
  parse: (text) => (text.includes("%") ? parsePercent(text) / 100 : parseNumber(text)),
  format: (share) => `${Number((100 * share).toFixed(2))}%`,
};

const WAITS = { meanWait: TIME, p99Wait: TIME, longestStall: TIME };
const OF_RUN: Record<string, Unit> = { makespan: TIME, ...WAITS, starts: COUNT, tasksKilled: COUNT, lostWork: SHARE };
const OF_POOL: Record<string, Unit> = { finishedAt: TIME, ...WAITS, starts: COUNT, late: SHARE };

/** An upper limit on one of a run's figures. */
export interface Requirement {
  /** `makespan` or `notify.p99Wait`. */
  readonly name: string;
  readonly pool: string | undefined;
  readonly figure: string;
  /** In the unit of `simulate --json`. */
  readonly limit: number;
  readonly isStrict: boolean;
  readonly unit: Unit;
}

export function parseRequirement(text: string, pools: readonly ScenarioPool[]): Requirement {
  const [, name, comparison, value = ""] = /^\s*(.+?)\s*(<=|≤|<)\s*([^<=≤]+?)\s*$/.exec(text) ?? [];
  try {
    if (name === undefined) throw new InputError("write it as makespan<=1h or POOL.p99Wait<=10s, in quotes");
    const [, pool, given = ""] = /^(?:(.+)\.)?([^.]*)$/.exec(name) ?? [];
    const spec = pools.find((one) => one.name === pool);
    const names = pools.map((one) => one.name);
    if (pool !== undefined && !spec) throw new InputError(unknownName("pool", pool, names));
    const units = spec ? OF_POOL : OF_RUN;
    const plain = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");
    const [figure, unit] = Object.entries(units).find(([key]) => plain(key) === plain(given)) ?? [];
    if (!figure || !unit) {
      throw new InputError(
        `"${given}" is none of ${spec ? "a pool's" : "a run's"} figures: ${Object.keys(units).join(", ")}`,
      );
    }
    if (figure === "late" && spec?.maxWaitMs === undefined) throw new InputError(`pool ${pool} has no maxWait`);
    const limit = unit.parse(value);
    if (limit < 0) throw new InputError("the limit must not be negative");
    return { name: spec ? `${pool}.${figure}` : figure, pool, figure, limit, isStrict: comparison === "<", unit };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`--require "${text}": ${error.message}`) : error;
  }
}

/** Each pool's `maxWait`, for 99% of its tasks. */
export function waitTargets(pools: readonly ScenarioPool[]): Requirement[] {
  return pools.flatMap(({ name: pool, maxWaitMs }) =>
    maxWaitMs === undefined
      ? []
      : { name: `${pool}.p99Wait`, pool, figure: "p99Wait", limit: maxWaitMs / 1000, isStrict: false, unit: TIME },
  );
}

export function figureOf({ pool, figure }: Requirement, figures: Figures): number {
  return Reflect.get(pool === undefined ? figures : (figures.pools[pool] ?? {}), figure) ?? 0;
}

export function isMet({ limit, isStrict }: Requirement, value: number): boolean {
  return isStrict ? value < limit : value <= limit;
}

export function isAboutWaits({ figure }: Requirement): boolean {
  return figure in WAITS || figure === "late";
}

/** `1h0m13s`, or to the millisecond under a minute. */
function roundedUp(seconds: number): string {
  if (seconds < 60) return `${seconds}s`;
  const whole = Math.ceil(seconds);
  return `${whole >= 3600 ? `${Math.floor(whole / 3600)}h` : ""}${Math.floor(whole / 60) % 60}m${whole % 60}s`;
}

/** A time that misses its limit narrowly is given to the second, since rounding would make it look met. */
export function formatFigure(requirement: Requirement, value: number): string {
  const { unit, limit } = requirement;
  const looksMet = unit === TIME && value > limit && unit.parse(unit.format(value)) <= limit;
  return looksMet ? roundedUp(value) : unit.format(value);
}

export function describeRequirement({ name, isStrict, limit, unit }: Requirement): string {
  const isRounded = unit === TIME && unit.parse(unit.format(limit)) !== limit;
  return `${name}${isStrict ? "<" : "<="}${isRounded ? exactDuration(limit * 1000) : unit.format(limit)}`;
}
