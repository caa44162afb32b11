import { z } from "zod";
import type { QueuedLaunch } from "./marathon.js";
import type { Agent, Mesos } from "./mesos.js";
import { domainSchema, listOf } from "./replies.js";

const SCHEDULE_MAX_AGE_MS = 30_000;
/** Marathon may be set to decline an agent some time before its maintenance, and a worker needs time to be of use. */
const MAINTENANCE_LEAD_MS = 5 * 60_000;

const milliseconds = z.object({ nanoseconds: z.coerce.number() }).transform(({ nanoseconds }) => nanoseconds / 1e6);
const scheduleSchema = z.object({
  windows: listOf(
    z.object({
      machine_ids: listOf(z.object({ hostname: z.string().nullish(), ip: z.string().nullish() })),
      unavailability: z.object({ start: milliseconds, duration: milliseconds.nullish() }),
    }),
  ),
});
const masterSchema = z.object({ domain: domainSchema });

/** Agents that Mesos lists as active, but whose offers Marathon declines. */
export class DeclinedAgents {
  readonly #mesos: Mesos;
  #windows: z.output<typeof scheduleSchema>["windows"] = [];
  #master: z.output<typeof masterSchema> | undefined;
  #readAtMs = Number.NEGATIVE_INFINITY;
  #savesGpuAgents = false;

  constructor(mesos: Mesos) {
    this.#mesos = mesos;
  }

  async update(agents: readonly Agent[], queue: readonly QueuedLaunch[]): Promise<void> {
    // Marathon does not tell its `gpu_scheduling_behavior`, but any app that it declines for it does.
    this.#savesGpuAgents ||= queue
      .flatMap(({ processedOffersSummary }) => processedOffersSummary?.rejectSummaryLastOffers ?? [])
      .some(({ reason, declined }) => reason === "DeclinedScarceResources" && declined > 0);
    if (performance.now() - this.#readAtMs < SCHEDULE_MAX_AGE_MS) return;
    this.#readAtMs = performance.now();
    this.#windows = (await this.#mesos.find(scheduleSchema, "/master/maintenance/schedule"))?.windows ?? this.#windows;
    // The master's whole state is large, so it is read only where there are regions, and only once.
    if (agents.some(({ region }) => region)) this.#master ??= await this.#mesos.find(masterSchema, "/master/state");
  }

  /** Why it takes no worker at all. */
  causeFor({ hostname, ip, region }: Agent): string | undefined {
    const home = this.#master?.domain;
    if (region && home && region !== home) return `is in the remote region ${region}`;
    const nowMs = Date.now();
    const isInMaintenance = this.#windows.some(
      ({ machine_ids: machines, unavailability: { start, duration } }) =>
        nowMs >= start - MAINTENANCE_LEAD_MS &&
        nowMs < start + (duration ?? Number.POSITIVE_INFINITY) &&
        machines.some((one) => (one.hostname ? one.hostname.toLowerCase() === hostname.toLowerCase() : one.ip === ip)),
    );
    return isInMaintenance ? "is scheduled for maintenance" : undefined;
  }

  /** Whether it takes only workers that need a GPU. */
  isSavedForGpus({ free }: Agent): boolean {
    return this.#savesGpuAgents && free.gpu > 0;
  }
}
