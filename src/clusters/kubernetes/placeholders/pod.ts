import { randomUUID } from "node:crypto";
import { NO_RESOURCES, plus, type Resources } from "../../../model/resources.js";
import type { Labels } from "../../../model/snapshot.js";
import type { PoolSpec } from "../../../ports/pool-spec.js";
import type { OwnerReference } from "../api/objects.js";
import { ANNOTATIONS, LABELS, MARK_FORMAT, type Owner, slugOf } from "../marks.js";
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
  /** Unset in a dry run. */
  readonly controller?: OwnerReference | undefined;
}

/**
 * A pod that fits only where a worker of the pool could start: one that fitted elsewhere would be placed, and prompt
 * nothing. `undefined` while the size of the pool's pods is not known.
 */
export function placeholderPod(pool: PoolSpec, known: KnownPool, context: PlaceholderContext) {
  if (known.problem !== undefined || !known.admitted) return undefined;
  const { owner, settings, nodeLabels, headroom = NO_RESOURCES, controller } = context;
  const { shape, placement } = known.admitted;
  const slug = slugOf(pool.name);
  const apart = [LABELS.pool, LABELS.placeholder].map((label) => ({
    topologyKey: "kubernetes.io/hostname",
    labelSelector: { matchLabels: { ...owner.labels, [label]: slug } },
  }));
  const isAlone = pool.maxPerNode === 1 || isOnePerNode(known.blueprint);
  const podAntiAffinity = isAlone ? { requiredDuringSchedulingIgnoredDuringExecution: apart } : undefined;
  const resources = requirementsOf(plus(shape, headroom));
  return {
    metadata: {
      name: owner.nameOf(`placeholder-${randomUUID().slice(0, 8)}`),
      labels: { ...owner.labels, [LABELS.placeholder]: slug },
      annotations: { [ANNOTATIONS.format]: MARK_FORMAT, [ANNOTATIONS.pool]: pool.name },
      ownerReferences: controller && [controller],
    },
    spec: {
      tolerations: placement.tolerations,
      nodeSelector: { ...placement.nodeSelector, ...nodeLabels, ...pool.nodeLabels },
      affinity: { ...placement.affinity, podAntiAffinity },
      containers: [{ name: "placeholder", image: settings.image, resources, securityContext: HARMLESS }],
      priorityClassName: settings.priorityClass,
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
    },
  };
}
