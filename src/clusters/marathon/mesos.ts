import { z } from "zod";
import { type HttpClient, hasStatus, type Reply, withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";
import { minus, type Resources, sum } from "../../model/resources.js";
import type { Labels } from "../../model/snapshot.js";
import { type Access, connect, send } from "./connection.js";
import { amount, domainSchema, parseReply } from "./replies.js";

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
  pid: z.string().nullish(),
  domain: domainSchema,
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
  readonly ip: string | undefined;
  readonly region: string | undefined;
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
  // The list leaves out the roles that we may not view, while the total does not. Use that is not listed as reserved
  // counts against the unreserved room, so that `free` may be too low but never too high.
  const listed = agent.used_resources_full ?? [];
  const usedOfReserved = sum(listed.filter(isReserved).map(resourcesOf));
  const used = agent.used_resources ?? sum(listed.map(resourcesOf));
  const { cpu, memoryMb, gpu } = minus(unreserved, minus(used, usedOfReserved));
  const draining = Boolean(agent.drain_info);
  return {
    hostname: agent.hostname,
    ip: /@(.+):\d+$/.exec(agent.pid ?? "")?.[1],
    region: agent.domain,
    labels: Object.fromEntries(Object.entries(agent.attributes ?? {}).map(([key, value]) => [key, String(value)])),
    total: agent.resources,
    unreserved,
    free: { cpu: Math.max(0, cpu), memoryMb: Math.max(0, memoryMb), gpu: Math.max(0, gpu) },
    usable: agent.active !== false && !agent.deactivated && !draining,
    draining,
  };
}

type Allocation = z.output<typeof allocationSchema>;

const isReserved = ({ role, reservations }: Allocation): boolean =>
  (role ?? "*") !== "*" || Boolean(reservations?.length);

function resourcesOf({ name, scalar }: Allocation): Resources {
  const value = scalar?.value ?? 0;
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

  /** From the master that last listed the agents. `undefined` where it does not give this, or not to us. */
  async find<T>(schema: z.ZodType<T>, route: string): Promise<T | undefined> {
    const reply = await this.#masters[0]?.http.request("GET", route).catch(() => undefined);
    return schema.safeParse(reply?.body).data;
  }

  close(): void {
    for (const { http } of this.#masters) http.close();
  }
}
