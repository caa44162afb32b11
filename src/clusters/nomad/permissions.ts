import { z } from "zod";
import type { Problem } from "../../model/problems.js";
import { isDenied, type JobRef, type NomadApi, says } from "./api/api.js";
import { type Group, registerJob } from "./api/job.js";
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
    if (rules && !grants(rules, namespace, "alloc-lifecycle")) {
      problems.push(lacks("alloc-lifecycle", namespace, "to send pills"));
    }
    if (rules && !grants(rules, namespace, "read-logs") && !grants(rules, namespace, "read-fs")) {
      problems.push({ ...lacks("read-logs", namespace, "to show why a worker has failed"), severity: "warning" });
    }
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

export type JobWithVolumes = JobRef & { readonly TaskGroups: readonly Partial<Group>[] };

/** Only registering a job tests the right to mount its volumes. Nomad tests it before the index, which no job has. */
export async function checkVolumeRights(api: NomadApi, job: JobWithVolumes): Promise<string | undefined> {
  const volumes = job.TaskGroups.flatMap(({ Volumes }) => Object.values(Volumes ?? {}));
  if (volumes.length === 0 || !(await isLimited(api))) return undefined;
  const refusedRegistration = registerJob(api, job, Number.MAX_SAFE_INTEGER).catch((error) => {
    if (!says(error, /Enforcing job modify index/)) throw error;
  });
  if (await isAllowed(refusedRegistration)) return undefined;
  const rules = volumes.map(({ Type, Source, ReadOnly }) =>
    Type === "host"
      ? `host_volume "${Source}" { policy = "${ReadOnly ? "read" : "write"}" }`
      : `csi-mount-volume in the namespace "${job.Namespace}" with plugin { policy = "read" }`,
  );
  return `the token may not mount its template's volumes, for which it needs ${[...new Set(rules)].join(" and ")}`;
}

const token = z.object({
  AccessorID: z.string(),
  Type: z.string(),
  Policies: listOf(z.string()),
  Roles: listOf(z.object({ ID: z.string() })),
});
const policyNames = listOf(z.object({ Name: z.string() }));
const role = z.object({ Policies: policyNames });
const rule = z.object({ Name: z.string(), Capabilities: listOf(z.string()) });
const policy = z.object({ RulesJSON: z.object({ Namespaces: listOf(rule) }).nullish() });
type Rule = z.infer<typeof rule>;

/** `undefined` where nothing limits the token: it manages Nomad, or there are no ACLs. */
async function limitedToken(api: NomadApi): Promise<z.infer<typeof token> | "identity" | "invalid" | undefined> {
  try {
    const self = await api.find(token, "/v1/acl/token/self");
    // Nomad has no record of a workload identity, which has only the rights of the policies attached to its job.
    if (!self && api.usesWorkloadIdentity) return "identity";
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

async function policiesOfToken(api: NomadApi, self: z.infer<typeof token>): Promise<string[]> {
  const roles = await Promise.all((self.Roles ?? []).map(({ ID }) => api.get(role, `/v1/acl/role/${ID}`)));
  return [...(self.Policies ?? []), ...roles.flatMap(({ Policies }) => Policies ?? []).map(({ Name }) => Name)];
}

/** To any but a management token, the list shows only its own. */
async function policiesOfIdentity(api: NomadApi): Promise<string[]> {
  return ((await api.get(policyNames, "/v1/acl/policies")) ?? []).map(({ Name }) => Name);
}

/** The token's namespace rules; `undefined` where none limit it, or Nomad does not show them. */
async function rulesOf(api: NomadApi): Promise<Rule[] | "invalid" | undefined> {
  const self = await limitedToken(api);
  if (self === undefined || self === "invalid") return self;
  const isAnonymous = self !== "identity" && self.AccessorID === "anonymous";
  if (isAnonymous && !(await isAllowed(api.send("GET", "/v1/nodes")))) return "invalid";
  try {
    const names = await (self === "identity" ? policiesOfIdentity(api) : policiesOfToken(api, self));
    const policies = await Promise.all(names.map((name) => api.find(policy, `/v1/acl/policy/${name}`)));
    return policies.flatMap((found) => found?.RulesJSON?.Namespaces ?? []);
  } catch (error) {
    if (isDenied(error)) return undefined;
    throw error;
  }
}

/** Some rights can be tried only on a live allocation, so they are read from the rules: a namespace's own, or globs. */
function grants(rules: readonly Rule[], namespace: string, capability: string): boolean {
  const own = rules.filter(({ Name }) => Name === namespace);
  const applying = own.length > 0 ? own : rules.filter(({ Name }) => globToRegExp([Name]).test(namespace));
  return applying.some(({ Capabilities }) => Capabilities?.includes(capability));
}
