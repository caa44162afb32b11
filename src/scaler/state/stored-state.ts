import { z } from "zod";
import { refuseNewerFormat } from "../../model/format-version.js";

export const STATE_VERSION = 1;

/** Times are on the scaler's steady clock, but for a pin's, which an operator gave as a wall time. */
const time = z.number();
const amount = z.number().nonnegative();

const workerSchema = z.object({
  id: z.string(),
  pool: z.string(),
  node: z.string(),
  shape: z.object({ cpu: amount, memoryMb: amount, gpu: amount }),
  revision: z.string(),
  index: amount.optional(),
  askedAtMs: time.optional(),
  pill: z.object({ atMs: time, reason: z.string(), sent: z.boolean() }).optional(),
  kill: z
    .object({
      reason: z.string(),
      cause: z.enum(["direct", "force-kill", "max-duration", "not-started"]),
      lostMs: amount,
      sent: z.boolean(),
    })
    .optional(),
  onTurn: z.boolean().optional(),
  isProbe: z.boolean().optional(),
});

const estimatesSchema = z.object({
  busyMs: amount,
  completions: amount,
  startupMs: amount.optional(),
  peak: amount,
});

/** Of a pool with a wait target, while its stream goes on. */
const arrivalsSchema = z.object({
  rate: amount,
  lastTaskAtMs: time,
  longestGapMs: amount,
  burstTasks: amount,
  /** When the readings that these rest on would be forgotten. */
  untilMs: time,
});

const errorModeSchema = z.object({
  cause: z.string(),
  sinceMs: time,
  probes: amount,
  nextProbeAtMs: time,
  definition: z.string(),
  /** Its workers start, and die on their tasks. */
  onTasks: z.boolean().optional(),
});

const rolloutSchema = z.object({
  baseline: z.object({ ended: amount, failed: amount }),
  rejected: z
    .object({
      revision: z.string(),
      cause: z.string(),
      /** The whole pool's share of failures, for as long as the old workers may have caused them. */
      poolShare: amount.optional(),
    })
    .optional(),
});

const controlsSchema = z.object({
  paused: z.boolean().optional(),
  pin: z.object({ workers: amount, untilMs: time }).optional(),
  /** How many rolls operators have asked for. */
  rolls: amount.optional(),
});

const poolSchema = z.object({
  name: z.string(),
  estimates: estimatesSchema,
  arrivals: arrivalsSchema.optional(),
  errorMode: errorModeSchema.optional(),
  rollout: rolloutSchema.optional(),
  /** The last revision under which a task succeeded. */
  workedRevision: z.string().optional(),
  team: z.string().optional(),
  controls: controlsSchema,
  saturatedAt: amount.optional(),
  folderVanishedAtMs: time.optional(),
  /** How many workers it has besides those that are stored one by one. */
  otherWorkers: amount,
  /** The indexes that those hold. */
  otherIndexes: z.array(amount).optional(),
});

const stateSchema = z.object({
  version: z.literal(STATE_VERSION),
  /** One instant on both clocks, from which the next daemon continues the steady one. */
  savedAt: z.object({ steadyMs: time, wallMs: time }),
  paused: z.boolean(),
  killBudgetMs: z.number(),
  pools: z.array(poolSchema),
  /** Only those with something that the cluster does not know. */
  workers: z.array(workerSchema),
  /** Ids of workers that have ended, and that a stale list may still show. */
  ended: z.array(z.string()).default([]),
});

export type StoredState = z.infer<typeof stateSchema>;
export type StoredWorker = z.infer<typeof workerSchema>;
export type StoredPool = z.infer<typeof poolSchema>;
export type StoredEstimates = z.infer<typeof estimatesSchema>;
export type StoredArrivals = z.infer<typeof arrivalsSchema>;
export type StoredErrorMode = z.infer<typeof errorModeSchema>;
export type StoredRollout = z.infer<typeof rolloutSchema>;
export type PoolControls = z.infer<typeof controlsSchema>;

/** Gives nothing for a damaged value, and refuses one that a newer version wrote. */
export function parseState(value: unknown): StoredState | undefined {
  const version = z.object({ version: z.int() }).safeParse(value).data?.version;
  refuseNewerFormat("The scaler's state", version, STATE_VERSION);
  return stateSchema.safeParse(value).data;
}
