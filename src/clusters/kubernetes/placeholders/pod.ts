import { NO_RESOURCES, plus, type Resources } from "../../../model/resources.js";
import type { Labels } from "../../../model/snapshot.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { Metadata, TextMap } from "../api/objects.js";
import { ANNOTATIONS, digestOf, LABELS, MARK_FORMAT, type Owner, slugOf } from "../marks.js";
import { isOnePerNode } from "../pools/blueprint.js";
import type { KnownPool } from "../pools/catalog.js";
import { requirementsOf } from "../state/resources.js";

/** Passes the `restricted` level of Pod Security. */
const HARMLESS = {
  runAsNonRoot: true,
  runAsUser: 65535,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

export interface PlaceholderSettings {
  readonly max: number;
  readonly image: string;
  readonly priorityClass?: string | undefined;
}

export interface PlaceholderContext {
  readonly owner: Owner;
  readonly settings: PlaceholderSettings;
  /** Those of `cluster.nodes`. */
  readonly nodeLabels?: Labels | undefined;
  readonly headroom?: Resources | undefined;
}

export interface PlaceholderPod {
  readonly metadata: Pick<Metadata, "name" | "labels" | "annotations">;
  readonly spec: object;
}

/**
 * Pods that fit only where a worker of the pool could start: one that fitted elsewhere would be placed, and prompt
 * nothing. None while the size of the pool's pods is not known. A name follows from its pod's content, so the pods of
 * a pool that has changed have new ones.
 */
export function placeholderPods(
  pool: PoolSpec,
  known: KnownPool,
  count: number,
  { owner, settings, nodeLabels, headroom = NO_RESOURCES }: PlaceholderContext,
): PlaceholderPod[] {
  if (known.problem !== undefined || !known.admitted) return [];
  const { shape, placement } = known.admitted;
  const maxPerNode = isOnePerNode(known.blueprint) ? 1 : pool.maxPerNode;
  const resources = requirementsOf(plus(shape, headroom));
  return Array.from({ length: count }, (_, index) => {
    // A node takes one placeholder of each seat, and so as many of them as it would take workers.
    const seat = maxPerNode === undefined ? undefined : { [LABELS.seat]: `${index % maxPerNode}` };
    const labels = { ...owner.labels, [LABELS.placeholder]: slugOf(pool.name), ...seat };
    const workers = { ...owner.labels, [LABELS.pool]: slugOf(pool.name) };
    const spec = {
      tolerations: placement.tolerations,
      nodeSelector: { ...placement.nodeSelector, ...nodeLabels, ...pool.nodeLabels },
      affinity: { ...placement.affinity, podAntiAffinity: seat && apartFrom(workers, labels) },
      containers: [{ name: "placeholder", image: settings.image, resources, securityContext: HARMLESS }],
      priorityClassName: settings.priorityClass,
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
    };
    const name = owner.nameOf(`placeholder-${digestOf([pool.name, index, spec])}`);
    const annotations = { [ANNOTATIONS.format]: MARK_FORMAT, [ANNOTATIONS.pool]: pool.name };
    return { metadata: { name, labels, annotations }, spec };
  });
}

/** Not an affinity that rules out nodes by name, for which Karpenter would ignore the pod. */
function apartFrom(...kinds: readonly TextMap[]) {
  const terms = kinds.map((matchLabels) => ({ topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels } }));
  return { requiredDuringSchedulingIgnoredDuringExecution: terms };
}
