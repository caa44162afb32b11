import { NO_RESOURCES, plus, type Resources, sum, TOLERANCE } from "../../../model/resources.js";
import type { Container, Pod, TextMap } from "../api/objects.js";

const GPU = "nvidia.com/gpu";
const BYTES_PER_MB = 1024 ** 2;
const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/** A quantity that the API server has accepted: `1500m`, `4Gi`, `1e9`. */
export function parseQuantity(text = "0"): number {
  const [, digits, suffix = ""] = /^(.*?)([a-zA-Z]*)$/.exec(text) ?? [];
  if (suffix.endsWith("i")) return Number(digits) * 1024 ** BINARY_SUFFIXES.indexOf(suffix);
  const power = DECIMAL_SUFFIXES.indexOf(suffix) - DECIMAL_SUFFIXES.indexOf("");
  return power < 0 ? Number(digits) / 1000 ** -power : Number(digits) * 1000 ** power;
}

export function resourcesOf(quantities: TextMap = {}): Resources {
  const { cpu, memory, [GPU]: gpu } = quantities;
  return { cpu: parseQuantity(cpu), memoryMb: parseQuantity(memory) / BYTES_PER_MB, gpu: parseQuantity(gpu) };
}

/** Requests, and limits on what cannot be shared. Spare cpu is free for the taking. */
export function requirementsOf({ cpu, memoryMb, gpu }: Resources): { requests: TextMap; limits: TextMap } {
  const memory = Number.isInteger(memoryMb) ? `${memoryMb}Mi` : `${Math.floor(memoryMb * BYTES_PER_MB)}`;
  const limits = { memory, ...(gpu > 0 && { [GPU]: `${gpu}` }) };
  return { requests: { cpu: `${Math.max(1, Math.floor(cpu * 1000 + TOLERANCE))}m`, ...limits }, limits };
}

function larger(a: Resources, b: Resources): Resources {
  return { cpu: Math.max(a.cpu, b.cpu), memoryMb: Math.max(a.memoryMb, b.memoryMb), gpu: Math.max(a.gpu, b.gpu) };
}

/** What the scheduler sets aside for a pod. */
export function effectiveRequests({ spec, status }: Pick<Pod, "spec" | "status">): Resources {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  // A container that is being resized holds the larger of its old and new size.
  const requestsOf = ({ name, resources }: Container): Resources =>
    larger(
      resourcesOf(resources?.requests),
      resourcesOf(statuses.find((one) => one.name === name)?.resources?.requests),
    );
  let [sidecars, whileStarting] = [NO_RESOURCES, NO_RESOURCES];
  for (const container of spec.initContainers ?? []) {
    const together = plus(sidecars, requestsOf(container));
    whileStarting = larger(whileStarting, together);
    if (container.restartPolicy === "Always") sidecars = together;
  }
  const ofContainers = larger(whileStarting, plus(sidecars, sum(spec.containers.map(requestsOf))));
  const ofPod = resourcesOf(spec.resources?.requests);
  const { cpu, memoryMb, gpu } = ofContainers;
  return plus({ cpu: ofPod.cpu || cpu, memoryMb: ofPod.memoryMb || memoryMb, gpu }, resourcesOf(spec.overhead));
}
