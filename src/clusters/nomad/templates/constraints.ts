import type { Constraint } from "../api/job.js";
import type { NomadNode } from "../api/nodes.js";

type Value = string | undefined;
type Test = (left: Value, right: Value) => boolean;

function resolve(target: string, node: NomadNode): Value {
  if (!target.startsWith("${")) return target;
  const [, scope = "", key = ""] = /^\$\{(attr|meta|node)\.(.*)\}$/.exec(target) ?? [];
  const { ID, Name, Datacenter, NodeClass, NodePool } = node;
  const own = { "unique.id": ID, "unique.name": Name, datacenter: Datacenter, class: NodeClass, pool: NodePool };
  const values: Record<string, string> = { attr: node.Attributes, meta: node.Meta, node: own }[scope] ?? {};
  return Object.hasOwn(values, key) ? values[key] : undefined;
}

const whenSet =
  (test: (left: string, right: string) => boolean): Test =>
  (left, right) =>
    left !== undefined && right !== undefined && test(left, right);

const items = (list: string): string[] => list.split(",").map((item) => item.trim());

const ORDERINGS = new Map<string, (order: number) => boolean>([
  ["=", (order) => order === 0],
  ["!=", (order) => order !== 0],
  ["<", (order) => order < 0],
  ["<=", (order) => order <= 0],
  [">", (order) => order > 0],
  [">=", (order) => order >= 0],
]);

/** As numbers where both are numbers, as Nomad does. */
function compare(left: string, right: string): number {
  const difference = left && right ? Number(left) - Number(right) : Number.NaN;
  return Number.isNaN(difference) ? Number(left > right) - Number(left < right) : difference;
}

const VERSION_RULE = /^(=|!=|<=?|>=?|~>)?\s*v?(\d+(?:\.\d+)*)(?:[-+][\w.+-]*)?$/;

/** Compares the numbers only, so `1.8.0-beta` counts as `1.8.0`. */
function meetsVersion(version: string, rules: string): boolean {
  const have = /^v?(\d+(?:\.\d+)*)/.exec(version)?.[1]?.split(".").map(Number);
  return items(rules).every((rule) => {
    const [, operator = "=", digits] = VERSION_RULE.exec(rule) ?? [];
    if (!have || !digits) return false;
    const want = digits.split(".").map(Number);
    const length = Math.max(have.length, want.length);
    const differences = Array.from({ length }, (_, at) => (have[at] ?? 0) - (want[at] ?? 0));
    const order = differences.find((difference) => difference !== 0) ?? 0;
    if (operator !== "~>") return ORDERINGS.get(operator)?.(order);
    return order >= 0 && differences.slice(0, want.length - 1).every((difference) => difference === 0);
  });
}

const containsAll = whenSet((left, right) => items(right).every((item) => items(left).includes(item)));
const equal = whenSet((left, right) => left === right);
const unequal: Test = (left, right) => left !== right;

const TESTS = new Map<string, Test>([
  ...[...ORDERINGS].map(
    ([operand, holds]) => [operand, whenSet((left, right) => holds(compare(left, right)))] as const,
  ),
  ...["=", "==", "is"].map((operand) => [operand, equal] as const),
  ...["!=", "not"].map((operand) => [operand, unequal] as const),
  ...["set_contains", "set_contains_all"].map((operand) => [operand, containsAll] as const),
  ...["version", "semver"].map((operand) => [operand, whenSet(meetsVersion)] as const),
  ["set_contains_any", whenSet((left, right) => items(right).some((item) => items(left).includes(item)))],
  ["is_set", (left) => left !== undefined],
  ["is_not_set", (left) => left === undefined],
]);

/** Go's syntax, as far as JavaScript shares it, and a leading `(?i)`. */
function regexpTest(pattern: string): Test | undefined {
  if (/\[\[:|\\[AzQpP]/.test(pattern)) return undefined;
  try {
    const regexp = pattern.startsWith("(?i)") ? new RegExp(pattern.slice(4), "i") : new RegExp(pattern);
    return whenSet((left) => regexp.test(left));
  } catch {
    return undefined;
  }
}

/** Whether a node meets a constraint, or `undefined` for one that Poolwright cannot judge from the node alone. */
export function judgeOf({ LTarget, Operand, RTarget }: Constraint): ((node: NomadNode) => boolean) | undefined {
  const test = Operand === "regexp" ? regexpTest(RTarget) : TESTS.get(Operand);
  return test && ((node) => test(resolve(LTarget, node), resolve(RTarget, node)));
}

export function readsNodeDetails({ LTarget, RTarget }: Constraint): boolean {
  return [LTarget, RTarget].some((target) => /^\$\{(attr|meta)\./.test(target));
}

/** A job's datacenters may hold `*`. */
export function globToRegExp(globs: readonly string[]): RegExp {
  const patterns = globs.map((glob) => glob.replace(/[.+?^$|\\(){}[\]]/g, "\\$&").replace(/\*+/g, ".*"));
  return new RegExp(`^(?:${patterns.join("|")})$`);
}
