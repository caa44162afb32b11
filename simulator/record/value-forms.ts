import type { Resources } from "../../src/model/resources.js";

// Values as a scenario file spells them.

export const seconds = (ms: number): string => `${Math.round(ms) / 1000}s`;

export function resourcesForm({ cpu, memoryMb, gpu }: Resources) {
  return { cpu: Number(cpu.toFixed(6)), memory: `${Number(memoryMb.toFixed(3))}MB`, gpu: Math.round(gpu) || undefined };
}
