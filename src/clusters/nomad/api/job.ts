import { z } from "zod";
import { type JobRef, jobPath, type NomadApi } from "./api.js";
import { type JobStub, jobList, lifecycle, listOf, mapOf } from "./replies.js";

// A whole job. What Poolwright does not know of is kept, because it writes jobs back.

export const NS_PER_MS = 1e6;

const constraint = z.looseObject({ LTarget: z.string(), Operand: z.string(), RTarget: z.string() });
export type Constraint = z.infer<typeof constraint>;

const placement = { Constraints: listOf(constraint), Affinities: listOf(z.unknown()), Spreads: listOf(z.unknown()) };
const networks = listOf(z.looseObject({ ReservedPorts: listOf(z.looseObject({ Value: z.number() })) }));
const checkRestart = z.looseObject({ Limit: z.number() }).nullish();
const services = listOf(z.looseObject({ Checks: listOf(z.looseObject({ CheckRestart: checkRestart })) }));
const changeMode = { ChangeMode: z.string().optional() };

const task = z.looseObject({
  ...placement,
  Name: z.string(),
  Driver: z.string(),
  Config: mapOf(z.unknown()),
  Env: mapOf(z.string()),
  Leader: z.boolean().optional(),
  Lifecycle: lifecycle,
  KillSignal: z.string().optional(),
  ShutdownDelay: z.number().optional(),
  Services: services,
  Templates: listOf(z.looseObject({ ...changeMode, EmbeddedTmpl: z.string(), DestPath: z.string() })),
  Vault: z.looseObject(changeMode).nullish(),
  Secrets: listOf(z.unknown()),
  Identities: listOf(z.unknown()),
  Schedule: z.unknown().optional(),
  Resources: z.looseObject({
    CPU: z.number(),
    Cores: z.number().optional(),
    MemoryMB: z.number(),
    Networks: networks,
    Devices: listOf(z.looseObject({ Name: z.string(), Count: z.number(), Constraints: listOf(constraint) })),
  }),
});
export type Task = z.infer<typeof task>;

const group = z.looseObject({
  ...placement,
  Name: z.string(),
  Count: z.number(),
  Tasks: z.array(task),
  Networks: networks,
  Services: services,
  Volumes: mapOf(
    z.looseObject({
      Type: z.string(),
      Source: z.string(),
      PerAlloc: z.boolean().optional(),
      ReadOnly: z.boolean().optional(),
    }),
  ),
  EphemeralDisk: z.looseObject({ SizeMB: z.number() }).nullish(),
  Scaling: z
    .looseObject({ Min: z.number(), Max: z.number(), Enabled: z.boolean(), Policy: mapOf(z.unknown()) })
    .nullish(),
});
export type Group = z.infer<typeof group>;

const job = z.looseObject({
  ...placement,
  ID: z.string(),
  Namespace: z.string(),
  Type: z.string(),
  Priority: z.number().optional(),
  Stop: z.boolean(),
  Version: z.number(),
  JobModifyIndex: z.number(),
  Datacenters: listOf(z.string()),
  NodePool: z.string().optional(),
  Meta: mapOf(z.string()),
  TaskGroups: z.array(group),
});
export type Job = z.infer<typeof job>;

/** Of every namespace that the token may see, with their meta. */
export async function listJobs(api: NomadApi, only: { prefix: string } | { filter: string }): Promise<JobStub[]> {
  const jobs = await api.list(jobList, "/v1/jobs", { namespace: "*", meta: true, ...only });
  return jobs.map((stub) => Object.assign(stub, { Namespace: stub.Namespace ?? api.namespace }));
}

export function findJob(api: NomadApi, ref: JobRef): Promise<Job | undefined> {
  return api.find(job, jobPath(ref), { namespace: ref.Namespace });
}

/** Registers a job, unless it has changed since `modifyIndex`. With 0, unless it exists. */
export async function registerJob(api: NomadApi, spec: JobRef, modifyIndex: number): Promise<void> {
  const body = { Job: spec, EnforceIndex: true, JobModifyIndex: modifyIndex };
  await api.send("POST", "/v1/jobs", { query: { namespace: spec.Namespace }, body });
}

const plan = z.object({
  Annotations: z
    .object({ DesiredTGUpdates: mapOf(z.object({ DestructiveUpdate: z.number(), Canary: z.number() })) })
    .nullish(),
});

/** Asks Nomad for a dry run, and says whether registering the job would replace an allocation. */
export async function wouldReplaceAllocations(api: NomadApi, spec: JobRef): Promise<boolean> {
  const path = jobPath(spec, "/plan");
  const reply = await api.send("POST", path, { query: { namespace: spec.Namespace }, body: { Job: spec } });
  const updates = api.parse(plan, reply, path).Annotations?.DesiredTGUpdates ?? {};
  return Object.values(updates).some(({ DestructiveUpdate, Canary }) => DestructiveUpdate + Canary > 0);
}
