import { InputError } from "../../model/problems.js";
import { NO_RESOURCES, type Resources } from "../../model/resources.js";
import { parseCpu, parseMemory } from "../../model/units.js";
import type { ScalerSettings } from "../../scaler/settings.js";
import { unknownName } from "../parsing/nearest.js";
import { listOf, parseName, wholeNumber } from "../parsing/values.js";

export const RESOURCE_KEYS = ["cpu", "memory", "gpu"];

/** `cpu=0,5 memory=4 GB, disk=ssd`: a value runs up to the next `key=`. */
export function parsePairs(text: string): Map<string, string> {
  const [lead = "", ...parts] = ` ${text.replace(/^\{|\}$/g, "")}`.split(/[\s,;]([\w./-]+) ?[=:]/);
  if (lead.trim() !== "") throw new InputError(`"${lead.trim()}" is not a pair such as cpu=2 or memory=4GB`);
  const pairs = new Map<string, string>();
  for (let index = 0; index < parts.length; index += 2) {
    const [key = "", value = ""] = parts.slice(index, index + 2);
    const name = RESOURCE_KEYS.includes(key.toLowerCase()) ? key.toLowerCase() : key;
    if (pairs.has(name)) throw new InputError(`${name} appears twice`);
    pairs.set(name, value.trim().replace(/[,;]$/, "").trim());
  }
  return pairs;
}

export function resourcesIn(pairs: ReadonlyMap<string, string>): Resources {
  return {
    cpu: parseCpu(pairs.get("cpu") ?? 0),
    memoryMb: parseMemory(pairs.get("memory") ?? 0),
    gpu: wholeNumber(0)(pairs.get("gpu") ?? "0"),
  };
}

/** `cpu=1, memory=2GB` */
export function parseHeadroom(text: string): Resources {
  if (text.toLowerCase() === "none") return NO_RESOURCES;
  const pairs = parsePairs(text);
  for (const key of pairs.keys()) {
    if (!RESOURCE_KEYS.includes(key)) throw new InputError(unknownName("resource", key, RESOURCE_KEYS));
  }
  return resourcesIn(pairs);
}

/** `n1, n2, disk=ssd` */
export function parseNodeSelector(text: string): ScalerSettings["nodes"] {
  const items = text.toLowerCase() === "all" ? [] : listOf((item) => item.split("=").map((part) => part.trim()))(text);
  const labels = new Map<string, string>();
  for (const [key = "", ...value] of items.filter((item) => item.length > 1)) {
    if (labels.has(key)) throw new InputError(`the label ${key} appears twice, and no node can have both values`);
    labels.set(parseName(key), value.join("="));
  }
  return { names: items.filter((item) => item.length === 1).flat(), labels: Object.fromEntries(labels) };
}
