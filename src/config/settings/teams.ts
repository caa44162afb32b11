import type { Team } from "../../model/snapshot.js";

const TEAM_KEY = /^teams\.(.+)\.(share|max)$/;
const TEAM_VARIABLE = /^POOLWRIGHT_TEAMS_(.+)_(SHARE|MAX)$/;

/** A team's name in the one spelling that a variable's name can also express. */
export function teamName(text: string): string {
  return text.toLowerCase().replaceAll("_", "-");
}

/** For a key such as `teams.search.share`: its row in the table of settings, and its one spelling. */
export function teamKey(name: string): { readonly row: string; readonly key: string } | undefined {
  const [, team, limit] = TEAM_KEY.exec(name) ?? [];
  return team === undefined ? undefined : { row: `teams.NAME.${limit}`, key: `teams.${teamName(team)}.${limit}` };
}

export function teamKeyOfVariable(variable: string): string | undefined {
  const [, team, limit = ""] = TEAM_VARIABLE.exec(variable) ?? [];
  return team && `teams.${teamName(team)}.${limit.toLowerCase()}`;
}

/** The teams that have a share or a max, in the order of their names. */
export function teamsIn(values: Readonly<Record<string, unknown>>): Team[] {
  const names = Object.keys(values).flatMap((key) =>
    values[key] === undefined ? [] : (TEAM_KEY.exec(key)?.[1] ?? []),
  );
  return [...new Set(names)].sort().map((name) => ({
    name,
    share: (values[`teams.${name}.share`] as number | undefined) ?? 0,
    max: (values[`teams.${name}.max`] as number | undefined) ?? Number.POSITIVE_INFINITY,
  }));
}

export const exactPercent = (fraction: number): string => `${Number((100 * fraction).toPrecision(12))}%`;

/** The settings that give these teams. */
export function teamSettings(teams: readonly Team[] = []): Record<string, string> {
  return Object.fromEntries(
    teams.flatMap(({ name, share, max }) => [
      [`teams.${name}.share`, exactPercent(share)],
      ...(Number.isFinite(max) ? [[`teams.${name}.max`, exactPercent(max)]] : []),
    ]),
  );
}
