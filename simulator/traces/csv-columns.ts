import { InputError } from "../../src/model/problems.js";
import { DURATION_UNITS_MS } from "../../src/model/units.js";

/** In a heading such as `arrival_hour` or `arrival_day` the last word names a part of a date, not a unit. */
const NOT_A_UNIT = /^(m|d|days?|hour|minute|(milli)?second)$/;
const UNITS = [...DURATION_UNITS_MS.keys()].filter((name) => !NOT_A_UNIT.test(name));
const UNIT = `(?:in)?(${UNITS.join("|")})?`;

const moment = (words: string): RegExp =>
  new RegExp(`^(?:task|job)?(?:${words})(?:at|on|time|timestamp|ts|date|datetime)?(?:utc)?${UNIT}$`);
const span = (words: string): RegExp => new RegExp(`^(?:task|job)?(?:${words})${UNIT}$`);

/**
 * What each column may be called, without letter case, spaces or punctuation. The first pattern that some heading
 * matches decides: beside `arrival_s`, a column called `timestamp` or `created_at` is just another column.
 */
const HEADINGS = {
  arrival: [
    /^arrival(s)$/,
    moment("arrival|arrived|timestamp"),
    moment("enqueued?|queued|submit|submitted|submission|published"),
    moment("created|creation|inserted"),
  ],
  pool: [/^pool$/, /^(?:pool|queue)(?:name)?$/, /^partition$/],
  duration: [/^duration(s)$/, span("duration|runtime"), span("elapsed(?:time|raw)?|(?:exec|execution|processing)time")],
  start: [moment("start|started"), moment("processed|performed")],
  end: [moment("end|ended|finish|finished"), moment("completed|completion")],
  state: [/^(?:job)?(?:state|status)$/],
  id: [/^jobid$/, /^jobidraw$/],
} satisfies Record<string, readonly RegExp[]>;

type Role = keyof typeof HEADINGS;

/** A scenario's `columns`: the headings that it gives some roles, and the unit of those that name none. */
export type ColumnNames = { readonly [Name in Role]?: string | undefined } & { readonly unit?: number | undefined };

export interface Column {
  readonly index: number;
  readonly heading: string;
  /** Of a bare number. Unset where the heading names no unit. */
  readonly unitMs: number | undefined;
}

/** A task's length is its `duration` or, without one, the time from `start` to `end`. */
export type Columns = { readonly arrival: Column } & { readonly [Name in Role]?: Column | undefined };

export const plainHeading = (heading: string): string => heading.toLowerCase().replace(/[^\p{L}\d]/gu, "");

function candidates(cells: readonly string[], role: Role, names: ColumnNames): Column[] {
  const named = names[role];
  const matching = (unitOf: (heading: string) => string | undefined): Column[] =>
    cells.flatMap((heading, index) => {
      const unit = unitOf(heading);
      return unit === undefined ? [] : [{ index, heading, unitMs: DURATION_UNITS_MS.get(unit) ?? names.unit }];
    });
  if (named !== undefined)
    return matching((heading) => (plainHeading(heading) === plainHeading(named) ? lastWordUnit(heading) : undefined));
  const byPattern = HEADINGS[role].map((pattern) =>
    matching((heading) => {
      const match = pattern.exec(plainHeading(heading));
      return match ? (match[1] ?? "") : undefined;
    }),
  );
  return byPattern.find((columns) => columns.length > 0) ?? [];
}

/** `ms` of `took_ms` and `tookMs`, but nothing of `items`. */
function lastWordUnit(heading: string): string {
  const word =
    heading
      .match(/\p{Lu}?\p{Ll}+|\p{Lu}+/gu)
      ?.at(-1)
      ?.toLowerCase() ?? "";
  return UNITS.includes(word) ? word : "";
}

/** The columns of a line that is a header, or else the names of those that it lacks. */
export function matchColumns(
  cells: readonly string[],
  names: ColumnNames,
  needsPool: boolean,
  place: string,
): Columns | { readonly missing: readonly string[] } {
  const roles = Object.keys(HEADINGS) as Role[];
  const found = new Map(roles.map((role) => [role, candidates(cells, role, names)]));
  const has = (role: Role): boolean => Boolean(found.get(role)?.length);
  const namesPair = names.duration === undefined && (names.start ?? names.end) !== undefined;
  const usesPair = has("start") && has("end") && (namesPair || !has("duration"));
  if (usesPair) found.delete("duration");
  if (!has("arrival") && names.arrival === undefined) found.set("arrival", found.get("start") ?? []);

  const needed: Role[] = ["arrival", ...(needsPool ? ["pool" as const] : [])];
  needed.push(...(usesPair || namesPair ? (["start", "end"] as const) : (["duration"] as const)));
  const missing = roles.filter((role) => (needed.includes(role) || names[role] !== undefined) && !has(role));
  const usualName = (role: Role): string => (role === "arrival" || role === "duration" ? `${role}_s` : role);
  if (missing.length > 0) return { missing: missing.map((role) => names[role] ?? usualName(role)) };
  for (const role of needed) {
    const [first, second] = found.get(role) ?? [];
    if (!second) continue;
    const rivals = `both "${first?.heading}" and "${second.heading}" could be the ${role}`;
    throw new InputError(`${place}: ${rivals}; rename one, or choose with columns: { ${role}: … } in the scenario`);
  }
  return Object.fromEntries(roles.map((role) => [role, found.get(role)?.[0]])) as Columns;
}
