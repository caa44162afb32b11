import { formatDuration } from "../../model/format.js";
import type { Sizing, Team } from "../../model/snapshot.js";

type Named = Pick<Sizing, "team" | "maxWaitMs" | "startupMs" | "min" | "spare"> & { readonly name: string };

/** A team on one side only is most likely a misspelling, which would silently void its share. */
export function unmatchedTeams(teams: readonly Team[] = [], pools: readonly Named[]): string[] {
  const unused = teams.filter(({ name }) => !pools.some(({ team }) => team === name));
  const unset = pools.filter(({ team }) => team !== undefined && !teams.some(({ name }) => name === team));
  return [
    ...unused.map(({ name }) => `no pool has team: ${name}, so the settings teams.${name}.* have no effect`),
    ...[...new Set(unset.map(({ team }) => team))].map((team) => {
      const [first, ...others] = unset.filter((pool) => pool.team === team).map(({ name }) => name);
      const subject = others.length > 0 ? `pool ${first} and ${others.length} more have` : `pool ${first} has`;
      return `${subject} team: ${team}, but neither teams.${team}.share nor .max is set`;
    }),
  ];
}

/** Wait targets that a pool without a warm worker cannot meet. */
export function targetsRuledOut(pools: readonly Named[], intervalMs: number): string[] {
  return pools.flatMap(({ name, maxWaitMs, startupMs, min, spare }) => {
    if (maxWaitMs === undefined || maxWaitMs >= startupMs + intervalMs || min > 0 || spare) return [];
    const cold = `its start-up (${formatDuration(startupMs)}) and scaling.interval (${formatDuration(intervalMs)})`;
    return `pool ${name}: maxWait of ${formatDuration(maxWaitMs)} is shorter than ${cold} together. A steady stream keeps workers warm, but the first tasks after a quiet time will be late; set spare or min`;
  });
}
