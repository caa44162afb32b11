import { z } from "zod";
import { type HttpClient, hasStatus, type Reply, withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";
import { minus, type Resources, sum } from "../../model/resources.js";
import type { Labels } from "../../model/snapshot.js";
import { type Access, connect, send } from "./connection.js";
import { amount, parseReply } from "./replies.js";

const resourcesSchema = z
  .object({ cpus: amount, mem: amount, gpus: amount })
  .transform(({ cpus, mem, gpus }): Resources => ({ cpu: cpus, memoryMb: mem, gpu: gpus }));

const allocationSchema = z.object({
  name: z.string(),
  role: z.string().nullish(),
  reservations: z.array(z.unknown()).nullish(),
  scalar: z.object({ value: amount }).nullish(),
});

const agentSchema = z.object({
  hostname: z.string().min(1),
  attributes: z.record(z.string(), z.unknown()).nullish(),
  active: z.boolean().nullish(),
  deactivated: z.boolean().nullish(),
  drain_info: z.object({}).nullish(),
  resources: resourcesSchema,
  unreserved_resources: resourcesSchema.nullish(),
  used_resources: resourcesSchema.nullish(),
  used_resources_full: z.array(allocationSchema).nullish(),
});

export const agentsSchema = z.object({ slaves: z.array(agentSchema.transform(toAgent)) });

export interface Agent {
  readonly hostname: string;
  readonly labels: Labels;
  readonly total: Resources;
  /** What the role `*` may use, in use or not. */
  readonly unreserved: Resources;
  /** The part of `unreserved` that is not in use. What is on offer counts as free. */
  readonly free: Resources;
  readonly usable: boolean;
  readonly draining: boolean;
}

function toAgent(agent: z.output<typeof agentSchema>): Agent {
  const unreserved = agent.unreserved_resources ?? agent.resources;
  // Without the full list, use of reserved room counts twice, so that `free` may be too low.
  const used = agent.used_resources_full?.map(unreservedPart) ?? (agent.used_resources ? [agent.used_resources] : []);
  const { cpu, memoryMb, gpu } = minus(unreserved, sum(used));
  const draining = Boolean(agent.drain_info);
  return {
    hostname: agent.hostname,
    labels: Object.fromEntries(Object.entries(agent.attributes ?? {}).map(([key, value]) => [key, String(value)])),
    total: agent.resources,
    unreserved,
    free: { cpu: Math.max(0, cpu), memoryMb: Math.max(0, memoryMb), gpu: Math.max(0, gpu) },
    usable: agent.active !== false && !agent.deactivated && !draining,
    draining,
  };
}

function unreservedPart({ name, role, reservations, scalar }: z.output<typeof allocationSchema>): Resources {
  const value = (role ?? "*") === "*" && !reservations?.length ? (scalar?.value ?? 0) : 0;
  return { cpu: name === "cpus" ? value : 0, memoryMb: name === "mem" ? value : 0, gpu: name === "gpus" ? value : 0 };
}

/** Workers are pinned by host name, which an agent that was replaced shares with its successor for a while. */
function onePerHost(agents: readonly Agent[]): Agent[] {
  const byHost = new Map<string, Agent>();
  for (const agent of agents) if (!byHost.get(agent.hostname)?.usable) byHost.set(agent.hostname, agent);
  return [...byHost.values()];
}

interface Master {
  readonly host: string | undefined;
  readonly http: HttpClient;
}

/** All list the agents. Only the first says which use is of reserved room, but a proxy may offer only another. */
const AGENT_ROUTES = ["/master/slaves", "/master/state-summary", "/master/state"];

async function askForAgents(http: HttpClient): Promise<Reply> {
  let firstRefusal: unknown;
  for (const route of AGENT_ROUTES) {
    try {
      return await send(http, "cluster.mesos-url", "GET", route, { accept: [307] });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      firstRefusal ??= error;
    }
  }
  throw firstRefusal;
}

/** Asks whichever of the configured masters leads. Credentials never follow a redirect to any other host. */
export class Mesos {
  /** The last known leader comes first. */
  #masters: readonly Master[];

  constructor(urls: readonly string[], access: Access) {
    this.#masters = urls.map((url) => ({ host: URL.parse(url)?.host, http: connect("Mesos", url, access) }));
  }

  async agents(): Promise<Agent[]> {
    const failures: string[] = [];
    const untried = [...this.#masters];
    for (let master = untried.shift(); master; master = untried.shift()) {
      try {
        const reply = await askForAgents(master.http);
        if (reply.status !== 307) {
          const { slaves } = parseReply(agentsSchema, reply.body, master.http, "agents");
          this.#masters = [...new Set([master, ...this.#masters])];
          return onePerHost(slaves);
        }
        const leader = URL.parse(String(reply.headers.location), "http://unnamed");
        untried.sort((a, b) => Number(b.host === leader?.host) - Number(a.host === leader?.host));
        const advice = this.#masters.some(({ host }) => host === leader?.host) ? "" : "; add it to cluster.mesos-url";
        failures.push(`${master.http.label} says that the leader is ${withoutSecrets(leader?.origin ?? "")}${advice}`);
      } catch (error) {
        failures.push(messageOf(error));
      }
    }
    throw new Error(failures.join("; ") || "cluster.mesos-url names no Mesos master");
  }

  close(): void {
    for (const { http } of this.#masters) http.close();
  }
}
