import { areAllLoopback } from "../../config/parsing/loopback.js";
import { messageOf, type Problem } from "../../model/problems.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { usesTaskService } from "../../queues/declarations.js";
import { aboutPool, distinct, failure, warning } from "../problems.js";
import { shellWarnings } from "../shell-command.js";
import type { KubeApi } from "./api/api.js";
import type { KubeNode, KubeObject, LabelSelector } from "./api/objects.js";
import { isFullQuota, isRefusal, podRefusalOf } from "./api/refusals.js";
import type { Owner } from "./marks.js";
import { type PlaceholderSettings, placeholderPods } from "./placeholders/pod.js";
import type { Blueprint } from "./pools/blueprint.js";
import { PoolCatalog, type RunnablePool } from "./pools/catalog.js";
import { fetchesPill } from "./pools/worker-pod.js";
import { missingRights, missingRightsTo, type Right } from "./rights.js";
import { type NodeSummary, summarizeNode } from "./state/nodes.js";
import { allowedNodes, selects } from "./state/placement.js";

interface Subject {
  readonly api: KubeApi;
  readonly owner: Owner;
  readonly pools: readonly PoolSpec[];
  readonly maxDurationMs: number;
  readonly placeholders?: PlaceholderSettings | undefined;
  readonly advertiseUrls?: readonly string[] | undefined;
}

interface DisruptionBudget extends KubeObject {
  readonly spec: { readonly selector?: LabelSelector; readonly minAvailable?: number | string };
}

const ALWAYS_NEEDED: readonly Right[] = [
  { verbs: ["list", "watch"], resource: "nodes", inAllNamespaces: true, purpose: "to follow the nodes" },
  { verbs: ["list", "watch"], resource: "pods", inAllNamespaces: true, purpose: "to see what room is free" },
  { verbs: ["get", "create", "patch", "delete"], resource: "pods", purpose: "to start and stop workers" },
  { verbs: ["create"], resource: "secrets", purpose: "to give workers their credentials" },
  { verbs: ["get"], resource: "pods/log", purpose: "to show workers' output", severity: "warning" },
];

function rightsFor({ template }: PoolSpec): Right[] {
  if (!template) return [];
  const { job: name, adoptedCount } = template;
  const toClone = { verbs: ["get"], resource: "deployments.apps", name, purpose: "to read a pool's template" };
  if (adoptedCount === undefined) return [toClone];
  const purpose = "to adopt a Deployment";
  return [
    toClone,
    { verbs: ["get", "update"], resource: "deployments.apps/scale", name, purpose },
    { verbs: ["list"], resource: "horizontalpodautoscalers.autoscaling", purpose },
    { verbs: ["list"], resource: "scaledobjects.keda.sh", purpose },
  ];
}

export async function checkCluster(subject: Subject): Promise<Problem[]> {
  const { api, owner, pools } = subject;
  const problems: Problem[] = [];
  try {
    const name = owner.nameOf("workers");
    const toOwn = { verbs: ["get"], resource: "configmaps", name, purpose: "as the owner of the workers' pods" };
    problems.push(...(await missingRights(api, [...ALWAYS_NEEDED, ...pools.flatMap(rightsFor)])));
    problems.push(...(await missingRightsTo(api, "configmaps", toOwn)));
    const nodes: NodeSummary[] = [];
    for await (const { items } of api.pages<KubeNode>("/api/v1/nodes")) nodes.push(...items.map(summarizeNode));
    if (!nodes.some(({ takesPods }) => takesPods)) {
      problems.push(warning("Kubernetes has no node that is ready and not cordoned"));
    }
    const budgets = await api.list<DisruptionBudget>("poddisruptionbudgets").catch(() => []);
    // A catalog of its own tries every pod afresh.
    for (const [pool, known] of await new PoolCatalog(api).read(pools, subject)) {
      const isRunnable = known.problem === undefined;
      const errors = isRunnable ? await placeholderErrors(subject, pool, known) : [known.problem];
      const warnings = isRunnable
        ? [...poolWarnings(subject, pool, known, nodes), ...budgetWarnings(known.blueprint, budgets)]
        : [];
      problems.push(...warnings.map((text) => warning(aboutPool(pool, text))));
      problems.push(...errors.map((text) => failure(aboutPool(pool, text))));
    }
  } catch (error) {
    const isExplained = isRefusal(error) && problems.some(({ severity }) => severity === "error");
    if (!isExplained) problems.push(failure(messageOf(error)));
  }
  return distinct(problems);
}

function poolWarnings(subject: Subject, pool: PoolSpec, known: RunnablePool, nodes: readonly NodeSummary[]): string[] {
  const { blueprint, admitted, fullQuota } = known;
  const warnings = [...shellWarnings([...(blueprint.worker.command ?? []), ...(blueprint.worker.args ?? [])])];
  if (fullQuota) warnings.push(fullQuota);
  if (allowedNodes(admitted?.placement ?? blueprint.spec, nodes)?.length === 0) {
    warnings.push("no node meets its pods' node selector, affinity and tolerations");
  }
  if (pool.pillSignal !== "SIGTERM" && !pool.command?.includes("supervise")) {
    warnings.push(`Kubernetes sends SIGTERM, not ${pool.pillSignal}: run the worker under "poolwright supervise"`);
  }
  const callsDaemon = usesTaskService(pool.source) || fetchesPill(pool);
  if (callsDaemon && areAllLoopback(subject.advertiseUrls)) {
    warnings.push("its pods cannot reach the daemon on loopback: set server.host and server.advertise-urls");
  }
  return warnings;
}

async function placeholderErrors(subject: Subject, pool: PoolSpec, known: RunnablePool): Promise<string[]> {
  const { api, owner, placeholders: settings } = subject;
  const [body] = settings?.max ? placeholderPods(pool, known, 1, { owner, settings }) : [];
  try {
    if (body) await api.send("POST", api.path("pods"), { query: { dryRun: "All" }, body, accept: [409] });
    return [];
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return isFullQuota(error) ? [] : [`Kubernetes refuses its placeholders: ${podRefusalOf(error)}`];
  }
}

/** A budget that is not a plain `minAvailable` asks the pods' owner for its replicas, and ours has none. */
function budgetWarnings({ labels }: Blueprint, budgets: readonly DisruptionBudget[]): string[] {
  return budgets
    .filter(({ spec }) => typeof spec.minAvailable !== "number" && selects(spec.selector, labels))
    .map(
      ({ metadata }) =>
        `the PodDisruptionBudget "${metadata.name}" will block kubectl drain: delete it, or give it a number in minAvailable`,
    );
}
