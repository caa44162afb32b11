import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { NomadCluster, type NomadOptions } from "../../../src/clusters/nomad/cluster.js";
import type { Phase } from "../../../src/ports/cluster.js";
import type { PoolSpec, Template } from "../../../src/ports/pool-spec.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import type { TestNomad } from "../../support/nomad.js";
import { waitFor } from "../../support/wait.js";

/** The policy in docs/nomad.md, for the namespace `default`. */
export const POLICY = `
node { policy = "read" }
namespace "*" { capabilities = ["read-job"] }
namespace "default" {
  capabilities = ["list-jobs", "read-job", "read-logs", "submit-job", "alloc-lifecycle"]
  variables {
    path "scaler/*" { capabilities = ["read", "write", "list", "destroy"] }
  }
}`;

export async function tokenWith(nomad: TestNomad, rules: string): Promise<string> {
  const name = randomUUID();
  await nomad.api("POST", `/v1/acl/policy/${name}`, { Name: name, Rules: rules });
  return (await nomad.api("POST", "/v1/acl/token", { Type: "client", Policies: [name] })).SecretID;
}

export function openCluster(connection: Partial<NomadOptions["connection"]>, options: Partial<NomadOptions> = {}) {
  const cluster = new NomadCluster({
    connection: {
      url: connection.url,
      token: connection.token,
      namespace: connection.namespace ?? "default",
      tls: connection.tls,
    },
    owner: "poolwright",
    mhzPerCpu: 1000,
    maxDurationMs: 3_600_000,
    ...options,
  });
  onTestFinished(() => cluster.close());
  return cluster;
}

export const templatePool = (template: Template, fields: Partial<PoolSpec> = {}) =>
  poolSpec(template.job, { command: undefined, shape: undefined, template, ...fields });

/** Starts a worker on the first node that its pool may use. */
export async function launch(cluster: NomadCluster, pool: PoolSpec, id: string, env = {}) {
  const { nodes, pools } = await cluster.read([pool]);
  const facts = pools.get(pool.name);
  if (facts.problem !== undefined) throw new Error(facts.problem);
  const node = facts.allowedNodes?.[0] ?? nodes[0].id;
  const shape = facts.shape ?? pool.shape;
  await cluster.start({ id, pool, node, shape, revision: "r1", env: { POOLWRIGHT_WORKER_ID: id, ...env } });
  return node;
}

export const workerIn = (cluster: NomadCluster, id: string, phase: Phase) =>
  waitFor(`${id} to be ${phase}`, async () =>
    (await cluster.read([])).workers.find((worker) => worker.id === id && worker.phase === phase),
  );

export const messagesOf = async (checked: Promise<{ severity: string; message: string }[]>) =>
  (await checked).map(({ severity, message }) => `${severity}: ${message}`);
