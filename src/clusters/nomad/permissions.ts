import { z } from "zod";
import type { Problem } from "../../model/problems.js";
import { isDenied, type NomadApi, says } from "./api/api.js";
import { listOf } from "./api/replies.js";
import { globToRegExp } from "./templates/constraints.js";

/** Only a rule for all namespaces covers one of this name. */
const UNNAMED_NAMESPACE = "no-such-namespace-5f1c";

/** Whether the token may do what `request` does. Other failures are thrown. */
export async function isAllowed(request: Promise<unknown>): Promise<boolean> {
  try {
    await request;
    return true;
  } catch (error) {
    if (isDenied(error)) return false;
    throw error;
  }
}

export function lacks(capability: string, namespace: string, consequence: string): Problem {
  const message = `Nomad: the token needs ${capability} in the namespace "${namespace}", ${consequence}`;
  return { severity: "error", message };
}

/** Lists across namespaces leave out what a token may not see, and say nothing. So each right is tried by itself. */
export async function checkPermissions(api: NomadApi, namespaces: readonly string[]): Promise<Problem[]> {
  const rules = await rulesOf(api);
  if (rules === "invalid") {
    return [{ severity: "error", message: `${api.label} does not accept the token: set NOMAD_TOKEN to a valid one` }];
  }
  const mayList = (path: string, namespace?: string) =>
    isAllowed(api.send("GET", path, { query: { per_page: 1, ...(namespace && { namespace }) } }));
  const problems: Problem[] = [];
  if (!(await mayList("/v1/nodes"))) {
    problems.push({ severity: "error", message: 'Nomad: the token (NOMAD_TOKEN) needs node { policy = "read" }' });
  }
  for (const namespace of namespaces) {
    if (!(await mayList("/v1/jobs", namespace))) problems.push(lacks("list-jobs", namespace, "to find its workers"));
    if (!(await mayList("/v1/allocations", namespace)))
      problems.push(lacks("read-job", namespace, "to see its workers"));
    if (rules && !maySignal(rules, namespace)) problems.push(lacks("alloc-lifecycle", namespace, "to send pills"));
  }
  if (!(await mayList("/v1/allocations", UNNAMED_NAMESPACE))) {
    const message =
      "Nomad: the token hides other namespaces' jobs, so nodes may look freer than they are, " +
      "and workers cannot give way to those that are blocked: " +
      'add namespace "*" { capabilities = ["read-job"] }';
    problems.push({ severity: "warning", message });
  }
  return problems;
}

const token = z.object({
  AccessorID: z.string(),
  Type: z.string(),
  Policies: listOf(z.string()),
  Roles: listOf(z.object({ ID: z.string() })),
});
const role = z.object({ Policies: listOf(z.object({ Name: z.string() })) });
const rule = z.object({ Name: z.string(), Capabilities: listOf(z.string()) });
const policy = z.object({ RulesJSON: z.object({ Namespaces: listOf(rule) }).nullish() });
type Rule = z.infer<typeof rule>;

/** `undefined` where nothing limits the token: it manages Nomad, or there are no ACLs. */
async function limitedToken(api: NomadApi): Promise<z.infer<typeof token> | "invalid" | undefined> {
  try {
    const self = await api.find(token, "/v1/acl/token/self");
    return self?.Type === "client" && self.AccessorID !== "acls-disabled" ? self : undefined;
  } catch (error) {
    if (says(error, /ACL support disabled/i)) return undefined;
    if (isDenied(error) || says(error, /token/i)) return "invalid";
    throw error;
  }
}

/** A right to write is tried by a write that Nomad refuses or only rehearses, so only where it may be missing. */
export async function isLimited(api: NomadApi): Promise<boolean> {
  return (await limitedToken(api)) !== undefined;
}

/** The token's namespace rules; `undefined` where none limit it, or Nomad does not show them. */
async function rulesOf(api: NomadApi): Promise<Rule[] | "invalid" | undefined> {
  const self = await limitedToken(api);
  if (typeof self !== "object") return self;
  if (self.AccessorID === "anonymous" && !(await isAllowed(api.send("GET", "/v1/nodes")))) return "invalid";
  try {
    const roles = await Promise.all((self.Roles ?? []).map(({ ID }) => api.get(role, `/v1/acl/role/${ID}`)));
    const names = [
      ...(self.Policies ?? []),
      ...roles.flatMap(({ Policies }) => Policies ?? []).map(({ Name }) => Name),
    ];
    const policies = await Promise.all(names.map((name) => api.find(policy, `/v1/acl/policy/${name}`)));
    return policies.flatMap((found) => found?.RulesJSON?.Namespaces ?? []);
  } catch (error) {
    if (isDenied(error)) return undefined;
    throw error;
  }
}

/** No request tries this right without signalling something, so it is read from the rules: a namespace's own, or globs. */
function maySignal(rules: readonly Rule[], namespace: string): boolean {
  const own = rules.filter(({ Name }) => Name === namespace);
  const applying = own.length > 0 ? own : rules.filter(({ Name }) => globToRegExp([Name]).test(namespace));
  return applying.some(({ Capabilities }) => Capabilities?.includes("alloc-lifecycle"));
}
