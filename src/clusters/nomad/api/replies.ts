import { z } from "zod";

// The parts of Nomad's lists that Poolwright reads. Parsing drops the rest, which keeps a large cluster small.
// Only what cannot be done without is required.

/** Go writes an empty list or map as `null`. */
export const listOf = <T extends z.ZodType>(item: T) => z.array(item).nullish();
export const mapOf = <T extends z.ZodType>(value: T) => z.record(z.string(), value).nullish();

/** Of a job that sets none. */
export const DEFAULT_PRIORITY = 50;

const namespace = z.string().default("default");
const cpu = z.object({ CpuShares: z.number(), TotalCpuCores: z.number().optional() });
const memory = z.object({ MemoryMB: z.number() });

export const lifecycle = z.looseObject({ Hook: z.string(), Sidecar: z.boolean().optional() }).nullish();
export type Lifecycle = z.infer<typeof lifecycle>;

export const nodeList = z.array(
  z.object({
    ID: z.string(),
    Name: z.string().default(""),
    Address: z.string().optional(),
    Datacenter: z.string().default(""),
    NodeClass: z.string().default(""),
    NodePool: z.string().default("default"),
    Status: z.string(),
    SchedulingEligibility: z.string().default("eligible"),
    Drain: z.boolean().default(false),
    Drivers: mapOf(z.object({ Healthy: z.boolean().optional() })),
    HostVolumes: mapOf(z.object({})),
    ModifyIndex: z.number().optional(),
    NodeResources: z.object({
      Cpu: cpu,
      Memory: memory,
      Devices: listOf(
        z.object({
          Vendor: z.string(),
          Type: z.string(),
          Name: z.string(),
          Instances: listOf(z.object({ Healthy: z.boolean() })),
        }),
      ),
    }),
    ReservedResources: z.object({ Cpu: cpu.partial().nullish(), Memory: memory.partial().nullish() }).nullish(),
  }),
);
export type NodeStub = z.infer<typeof nodeList>[number];

export const nodeDetail = z.object({
  Meta: mapOf(z.string()),
  Attributes: mapOf(z.string()),
  DrainStrategy: z.object({ ForceDeadline: z.string().nullish() }).nullish(),
});
export type NodeDetail = z.infer<typeof nodeDetail>;

export const jobList = z.array(
  z.object({
    ID: z.string(),
    Namespace: z.string().optional(),
    Status: z.string(),
    Stop: z.boolean().default(false),
    JobModifyIndex: z.number().optional(),
    Meta: mapOf(z.string()),
  }),
);
export type JobStub = z.infer<typeof jobList>[number] & { readonly Namespace: string };

const taskEvent = z.object({
  Type: z.string(),
  Time: z.number(),
  DisplayMessage: z.string().default(""),
  Details: z.object({ signal: z.string().optional() }).nullish(),
});
const taskState = z.object({ State: z.string(), Failed: z.boolean().optional(), Events: listOf(taskEvent) });

const taskResources = z.object({
  Cpu: cpu,
  Memory: memory,
  Devices: listOf(z.object({ Type: z.string(), DeviceIDs: listOf(z.string()) })),
});

export const allocationList = z.array(
  z.object({
    ID: z.string(),
    Name: z.string().default(""),
    Namespace: namespace,
    JobID: z.string(),
    JobType: z.string().optional(),
    JobVersion: z.number().optional(),
    TaskGroup: z.string().default(""),
    NodeID: z.string(),
    DesiredStatus: z.string().default("run"),
    ClientStatus: z.string(),
    CreateTime: z.number().default(0),
    TaskStates: mapOf(taskState),
    PreemptedByAllocation: z.string().optional(),
    AllocatedResources: z
      .object({
        Tasks: mapOf(taskResources),
        TaskLifecycles: mapOf(lifecycle),
        Shared: z.object({ Ports: listOf(z.object({ Value: z.number() })) }).nullish(),
      })
      .nullish(),
  }),
);
export type Allocation = z.infer<typeof allocationList>[number];

export const evaluationList = z.array(
  z.object({
    ID: z.string().default(""),
    Namespace: namespace,
    JobID: z.string(),
    Status: z.string(),
    Priority: z.number().default(DEFAULT_PRIORITY),
    Type: z.string().default("service"),
    CreateIndex: z.number().default(0),
    FailedTGAllocs: mapOf(
      z.object({
        DimensionExhausted: mapOf(z.number()),
        ConstraintFiltered: mapOf(z.number()),
        QuotaExhausted: listOf(z.string()),
      }),
    ),
  }),
);
export type Evaluation = z.infer<typeof evaluationList>[number];

export const jobSummary = z.object({ Summary: mapOf(z.object({ Queued: z.number() })) });
