import { nomadConnection } from "../clusters/nomad/api/connection.js";
import type { NomadOptions } from "../clusters/nomad/cluster.js";
import type { Settings } from "../config/settings/settings.js";
import { InputError } from "../model/problems.js";

export function nomadOptions({ cluster, tasks }: Settings): NomadOptions {
  if (cluster.type !== "nomad") throw new InputError(`this command needs cluster.type=nomad, not ${cluster.type}`);
  const { owner, mhzPerCpu } = cluster;
  return { connection: nomadConnection(process.env, cluster), owner, mhzPerCpu, maxDurationMs: tasks.maxDurationMs };
}
