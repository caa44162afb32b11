import { DEFAULT_PRIORITY } from "../scenario/scenario.js";
import { jobLabels } from "./nodes.js";
import { nodeSetOf, type RecordedJobs } from "./other-jobs.js";
import type { Recording } from "./recording.js";
import { resourcesForm, seconds } from "./value-forms.js";

/** The highest that a pool's `priority` takes. */
const MAX_PRIORITY = 32_766;

/** Only their order matters, so priorities on a scale that a scenario does not take become their ranks. */
export function priorityForms({ instances, priorities }: RecordedJobs) {
  const all = [...new Set([...priorities.values(), ...instances.map(({ job }) => job.priority)])].sort((a, b) => a - b);
  const areKept = all.every((priority) => priority >= 1 && priority <= MAX_PRIORITY);
  const ofJob = (priority: number): number => (areKept ? priority : all.indexOf(priority) + 1);
  const ofPool = (name: string): number | undefined => {
    const priority = instances.length > 0 ? priorities.get(name) : undefined;
    return priority === undefined || ofJob(priority) === DEFAULT_PRIORITY ? undefined : ofJob(priority);
  };
  return { ofJob, ofPool };
}

/** Instances that differ in nothing share an event. One that ran before time 0 runs for what was left of its time. */
export function jobEvents({ otherJobs: { instances }, fromMs }: Recording, priorityOf: (priority: number) => number) {
  const labels = jobLabels(instances);
  const events = new Map<string, { atMs: number; otherJob: { count: number } }>();
  for (const { job, blockedAtMs, placed, endedAtMs } of instances) {
    if (endedAtMs !== undefined && endedAtMs <= fromMs) continue;
    const { cpu, memoryMb, gpu } = job.shape;
    const label = labels.get(nodeSetOf(job))?.label;
    const atMs = Math.max(fromMs, blockedAtMs);
    const form = {
      name: job.name,
      ...resourcesForm({ cpu: Math.max(0.001, cpu), memoryMb: Math.max(1, memoryMb), gpu }),
      nodes: label && { [label]: "yes" },
      maxPerNode: job.maxPerNode,
      priority: priorityOf(job.priority),
      type: job.isService ? undefined : "batch",
      runsFor: endedAtMs && seconds(Math.max(1, endedAtMs - Math.max(fromMs, placed?.atMs ?? 0))),
    };
    const key = JSON.stringify([atMs, form]);
    events.set(key, { atMs, otherJob: { ...form, count: (events.get(key)?.otherJob.count ?? 0) + 1 } });
  }
  return events.values();
}
