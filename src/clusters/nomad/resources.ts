import { NO_RESOURCES, plus, type Resources } from "../../model/resources.js";
import type { Allocation, Lifecycle } from "./api/replies.js";

export interface TaskNeed {
  readonly resources: Resources;
  readonly lifecycle: Lifecycle;
}

/** What Nomad sets aside for a group: the most that its tasks need before, while or after the main ones run. */
export function peakOf(tasks: readonly TaskNeed[]): Resources {
  let [before, during, after] = [NO_RESOURCES, NO_RESOURCES, NO_RESOURCES];
  for (const { resources, lifecycle } of tasks) {
    if (lifecycle?.Hook === "prestart") before = plus(before, resources);
    if (lifecycle?.Hook === "poststop") after = plus(after, resources);
    else if (lifecycle?.Hook !== "prestart" || lifecycle.Sidecar) during = plus(during, resources);
  }
  const most = (key: keyof Resources): number => Math.max(before[key], during[key], after[key]);
  return { cpu: most("cpu"), memoryMb: most("memoryMb"), gpu: most("gpu") };
}

export function heldBy({ AllocatedResources }: Allocation, mhzPerCpu: number): Resources {
  const tasks = Object.entries(AllocatedResources?.Tasks ?? {}).map(([name, { Cpu, Memory, Devices }]) => {
    const gpus = Devices?.flatMap(({ Type, DeviceIDs }) => (Type === "gpu" && DeviceIDs) || []);
    return {
      resources: { cpu: Cpu.CpuShares / mhzPerCpu, memoryMb: Memory.MemoryMB, gpu: gpus?.length ?? 0 },
      lifecycle: AllocatedResources?.TaskLifecycles?.[name],
    };
  });
  return peakOf(tasks);
}

/** Whether a `device` block's name (`type`, `vendor/type` or `vendor/type/model`) asks for GPUs. */
export function isGpu(deviceName: string): boolean {
  const [first, second] = deviceName.split("/");
  return (second ?? first) === "gpu";
}
