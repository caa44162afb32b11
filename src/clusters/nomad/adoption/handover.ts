import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Template } from "../../../ports/pool-spec.js";
import { allocationsOf, isLive } from "../api/allocations.js";
import type { NomadApi } from "../api/api.js";
import { findJob, type Group, registerJob, wouldReplaceAllocations } from "../api/job.js";
import type { Allocation } from "../api/replies.js";
import { HOLD_NS, type Source, sourceOf, templateRef } from "../templates/template.js";

const STEP_TIMEOUT_MS = 10_000;
const POLL_MS = 100;

/** Where a suspended scaling policy keeps what `restore` puts back. */
const SUSPENDED = "poolwright_suspended";
const suspended = z.object({ min: z.number(), enabled: z.boolean() });

const indexOf = ({ Name }: Allocation): number => Number(/\[(\d+)\]$/.exec(Name)?.[1] ?? 0);

/** The allocations that make up a group's count, in the order in which a lower count stops them. */
export function inStoppingOrder(allocations: readonly Allocation[], group: string): Allocation[] {
  return allocations
    .filter((allocation) => allocation.TaskGroup === group && isLive(allocation) && allocation.DesiredStatus === "run")
    .sort((a, b) => indexOf(b) - indexOf(a));
}

/**
 * An adopted service job, whose allocations leave one at a time.
 *
 * Nomad restarts a service's task that exits, and a lower count kills it within the client's `max_kill_timeout`.
 * But a stopped task is never restarted, and is left alone for its `shutdown_delay`, which has no cap and changes in
 * place. So a step lengthens that delay, lowers the count and puts the delay back. Only the stopped allocation keeps
 * the long delay: it takes a pill like any worker, and ends when its process exits. Every step can be repeated.
 */
export class AdoptedJob {
  readonly #api: NomadApi;
  readonly #template: Template;

  constructor(api: NomadApi, template: Template) {
    this.#api = api;
    this.#template = template;
  }

  /**
   * Takes an allocation out of the count, with any that must go before it, and leaves their processes running.
   * `undefined` if it has ended.
   */
  async detach(id: string): Promise<Allocation | undefined> {
    const source = await this.#read();
    const counted = (all: Allocation[]): string[] => inStoppingOrder(all, source.group.Name).map(({ ID }) => ID);
    if (counted(await this.allocations()).includes(id)) {
      await this.#hold(source);
      // Read before the allocations, so that the write fails if the job changes in between.
      const held = await this.#read();
      const allocations = await this.#until("take up the shutdown delay", (all) =>
        inStoppingOrder(all, held.group.Name).every(({ JobVersion }) => JobVersion === held.job.Version),
      );
      const ids = counted(allocations);
      if (ids.includes(id)) await this.#lower(held, ids.length - ids.indexOf(id) - 1);
    }
    // A process that exits before its client knows of the stop would be restarted.
    const find = (all: Allocation[]) => all.find((allocation) => allocation.ID === id && isLive(allocation));
    const isStopping = ({ DesiredStatus, TaskStates }: Allocation) =>
      DesiredStatus !== "run" && TaskStates?.[source.task.Name]?.State !== "running";
    return find(await this.#until("stop the allocation", (all) => [find(all)].every((one) => !one || isStopping(one))));
  }

  /** Raises the count to `count`, and undoes what the hand-over did to the job. */
  async restore(count: number): Promise<Source> {
    const source = await this.#read();
    const { job, group, task } = source;
    const before = JSON.stringify(job);
    job.Stop = false;
    group.Count = Math.max(group.Count, count);
    task.ShutdownDelay = (task.ShutdownDelay ?? 0) % HOLD_NS;
    resumeScaling(group);
    if (JSON.stringify(job) !== before) await this.#write(source);
    return source;
  }

  allocations(): Promise<Allocation[]> {
    return allocationsOf(this.#api, templateRef(this.#template, this.#api.namespace));
  }

  async #hold(source: Source): Promise<void> {
    const delayNs = source.task.ShutdownDelay ?? 0;
    if (delayNs >= HOLD_NS) return;
    source.task.ShutdownDelay = delayNs + HOLD_NS;
    suspendScaling(source.group);
    await this.#write(source);
  }

  async #lower(source: Source, count: number): Promise<void> {
    const delayNs = source.task.ShutdownDelay ?? 0;
    if (delayNs < HOLD_NS) throw new Error(`the job "${source.job.ID}" was deployed during its hand-over`);
    source.task.ShutdownDelay = delayNs % HOLD_NS;
    source.group.Count = Math.min(source.group.Count, count);
    await this.#write(source);
  }

  async #read(): Promise<Source> {
    const ref = templateRef(this.#template, this.#api.namespace);
    return sourceOf(ref, await findJob(this.#api, ref), this.#template);
  }

  async #write({ job }: Source): Promise<void> {
    // A tag names one version only.
    const next = { ...job, VersionTag: null };
    if (await wouldReplaceAllocations(this.#api, next)) {
      throw new Error(`the job "${job.ID}" cannot be changed without replacing allocations: let its deployment finish`);
    }
    await registerJob(this.#api, next, job.JobModifyIndex);
  }

  async #until(what: string, isDone: (allocations: Allocation[]) => boolean): Promise<Allocation[]> {
    const deadlineMs = performance.now() + STEP_TIMEOUT_MS;
    while (performance.now() < deadlineMs) {
      const allocations = await this.allocations();
      if (isDone(allocations)) return allocations;
      await sleep(POLL_MS);
    }
    throw new Error(`Nomad has yet to ${what} of the job "${this.#template.job}"`);
  }
}

/** Nomad Autoscaler would raise the count again, and Nomad refuses a count below the policy's minimum. */
function suspendScaling({ Scaling: scaling }: Group): void {
  if (!scaling || (!scaling.Enabled && scaling.Min === 0)) return;
  const Policy = { ...scaling.Policy, [SUSPENDED]: { min: scaling.Min, enabled: scaling.Enabled } };
  Object.assign(scaling, { Min: 0, Enabled: false, Policy });
}

function resumeScaling(group: Group): void {
  const { [SUSPENDED]: kept, ...Policy } = group.Scaling?.Policy ?? {};
  const { data } = suspended.safeParse(kept);
  if (!group.Scaling || !data) return;
  Object.assign(group.Scaling, { Min: data.min, Enabled: data.enabled, Policy });
  group.Count = Math.max(group.Count, data.min);
}
