import { tmpdir } from "node:os";
import { DEFAULT_SIZING } from "../../src/model/snapshot.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";

/** A small pool on the embedded queue of its name, but for `fields`. */
export function poolSpec(name: string, fields: Partial<PoolSpec> = {}): PoolSpec {
  return {
    ...DEFAULT_SIZING,
    name,
    queue: name,
    source: { type: "embedded" },
    command: ["sleep", "600"],
    shape: { cpu: 0.25, memoryMb: 64, gpu: 0 },
    env: {},
    folder: tmpdir(),
    pillSignal: "SIGTERM",
    launchRevision: "launch-1",
    fileRevision: "file-1",
    ...fields,
  };
}
