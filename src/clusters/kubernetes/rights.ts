import { messageOf, type Problem } from "../../model/problems.js";
import type { KubeApi, Resource } from "./api/api.js";

/** Something that the daemon's account must be allowed. */
export interface Right {
  readonly verbs: readonly string[];
  /** As kubectl names it: `pods`, `pods/log`, `deployments.apps/scale`. */
  readonly resource: string;
  readonly name?: string | undefined;
  readonly inAllNamespaces?: boolean;
  readonly purpose: string;
  readonly severity?: Problem["severity"];
}

/** A problem for each right that is missing. Asking needs no right. */
export async function missingRights(api: KubeApi, rights: readonly Right[]): Promise<Problem[]> {
  const asked = rights.flatMap(({ verbs, ...right }) => verbs.map((verb) => ({ verb, ...right })));
  const problems = asked.map(
    async ({ verb, resource: fullName, name, inAllNamespaces, purpose, severity = "error" }) => {
      const [, resource, group, subresource] = /^(\w+)(?:\.([^/]+))?(?:\/(\w+))?$/.exec(fullName) ?? [];
      const namespace = inAllNamespaces ? undefined : api.namespace;
      const body = { spec: { resourceAttributes: { verb, group, resource, subresource, name, namespace } } };
      const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
      if ((await api.send<{ status: { allowed: boolean } }>("POST", path, { body })).status.allowed) return [];
      const where = namespace ? `in the namespace "${namespace}"` : "in the whole cluster";
      const what = `${verb} ${fullName}${name ? ` "${name}"` : ""}`;
      return [
        { severity, message: `Kubernetes does not let this account ${what} ${where}, which it needs ${purpose}` },
      ];
    },
  );
  return (await Promise.all(problems)).flat();
}

/** For an object that the daemon creates unless it has been installed beside it. Never rejects. */
export async function missingRightsTo(
  api: KubeApi,
  object: Resource,
  right: Right & { readonly name: string },
): Promise<Problem[]> {
  try {
    const problems = await missingRights(api, [right]);
    const exists = problems.length === 0 && (await api.find(api.path(object, right.name)));
    return exists
      ? []
      : [...problems, ...(await missingRights(api, [{ ...right, verbs: ["create"], name: undefined }]))];
  } catch (error) {
    return [{ severity: "error", message: messageOf(error) }];
  }
}
