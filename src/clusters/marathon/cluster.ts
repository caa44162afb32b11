import { refuseNewerFormat } from "../../model/format-version.js";
import { messageOf, type Problem } from "../../model/problems.js";
import { NO_RESOURCES } from "../../model/resources.js";
import type { Node } from "../../model/snapshot.js";
import type { Cluster, ClusterState, ClusterWorker, Launch } from "../../ports/cluster.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import { withEntrypointAdvice } from "../entrypoint.js";
import { failure, poolProblems, warning } from "../problems.js";
import { indexFrom } from "../worker-index.js";
import { checkAgents, checkPool } from "./check.js";
import type { Access } from "./connection.js";
import { DeclinedAgents } from "./declined-agents.js";
import { appDefinition, FORMAT, LABELS, ownerMark, unsupported } from "./definition.js";
import { DeleteGate } from "./delete-gate.js";
import { ForeignLoad } from "./foreign-load.js";
import { type App, type Deployment, Marathon, type QueuedLaunch } from "./marathon.js";
import { type Agent, Mesos } from "./mesos.js";
import { progressOf } from "./phase.js";

/** Half of Marathon's default limit, at which it refuses deletes too, and everybody else's changes. */
const DEFAULT_MAX_DEPLOYMENTS = 50;

export interface MarathonClusterOptions extends Access {
  readonly url: string;
  /** Every master that may lead. */
  readonly mesosUrls: readonly string[];
  readonly owner: string;
  /** No worker is started while this many deployments are open, whoever began them. Deletes may open half as many more. */
  readonly maxDeployments?: number | undefined;
  /** Where workers fetch their pills. */
  readonly advertiseUrls?: readonly string[] | undefined;
}

/** One app a worker, `/<owner>/<worker id>`. Deleting it is the only stop; pills go through the daemon's API. */
export class MarathonCluster implements Cluster {
  readonly #marathon: Marathon;
  readonly #mesos: Mesos;
  readonly #mark: string;
  readonly #maxDeployments: number;
  readonly #advertiseUrls: readonly string[];
  readonly #deleteGate: DeleteGate;
  readonly #declined: DeclinedAgents;
  readonly #foreignLoad = new ForeignLoad();
  #listed = new Map<string, ClusterWorker>();

  constructor(options: MarathonClusterOptions) {
    this.#marathon = new Marathon(options.url, options);
    this.#mesos = new Mesos(options.mesosUrls, options);
    this.#declined = new DeclinedAgents(this.#mesos);
    this.#mark = ownerMark(options.owner);
    this.#maxDeployments = options.maxDeployments ?? DEFAULT_MAX_DEPLOYMENTS;
    this.#deleteGate = new DeleteGate(this.#marathon, Math.ceil(this.#maxDeployments / 2));
    this.#advertiseUrls = options.advertiseUrls ?? [];
  }

  async read(pools: readonly PoolSpec[]): Promise<ClusterState> {
    // In this order, a queue entry in backoff comes with its failure, and an app that is gone with its deployment.
    const [agents, queue] = await Promise.all([this.#mesos.agents(), this.#marathon.queue()]);
    const apps = await this.#ourApps();
    const deployments = await this.#marathon.deployments();
    await this.#declined.update(agents, queue);
    const present = this.#asWorkers(apps, queue, agents).map((worker) => withEntrypointAdvice(worker, pools));
    const workers = [...present, ...this.#stillStopping(present, deployments)];
    this.#listed = new Map(workers.map((worker) => [worker.id, worker]));
    const foreign = this.#foreignLoad.update(agents, workers, performance.now());
    const nodes = agents.map(
      (agent): Node => ({
        id: agent.hostname,
        capacity: agent.total,
        foreign: foreign.get(agent.hostname) ?? NO_RESOURCES,
        labels: agent.labels,
        eligible: agent.usable && !this.#declined.causeFor(agent),
        draining: agent.draining,
      }),
    );
    const startLimit = Math.max(0, this.#maxDeployments - deployments.length);
    return { nodes, workers, pools: this.#factsOf(pools, agents, workers), startLimit };
  }

  async start(launch: Launch): Promise<void> {
    try {
      await this.#marathon.create(appDefinition(launch, this.#appId(launch.id), this.#mark));
    } catch (error) {
      // A 409 may answer a repeat, and a write may be applied although its reply is a 5xx or never comes.
      if (await this.#exists(launch.id).catch(() => false)) return;
      const clash = await this.#clash().catch(() => undefined);
      throw clash ? new Error(clash) : error;
    }
  }

  async pill(): Promise<void> {}

  async kill(workerId: string): Promise<void> {
    if (this.#listed.has(workerId) || (await this.#exists(workerId)))
      await this.#deleteGate.delete(this.#appId(workerId));
  }

  remove(workerId: string): Promise<void> {
    return this.kill(workerId);
  }

  async check(pools: readonly PoolSpec[]): Promise<Problem[]> {
    const failed = (error: unknown): Problem[] => [failure(messageOf(error))];
    const services = await Promise.all([this.#checkMarathon().catch(failed), this.#checkMesos().catch(failed)]);
    return [...services.flat(), ...pools.flatMap(checkPool)];
  }

  async close(): Promise<void> {
    this.#marathon.close();
    this.#mesos.close();
  }

  async #checkMarathon(): Promise<Problem[]> {
    const [{ length: open }, clash] = await Promise.all([
      this.#marathon.deployments(),
      this.#clash(),
      this.#marathon.queue(),
      this.#ourApps(),
    ]);
    if (clash) return [failure(clash)];
    if (open < this.#maxDeployments) return [];
    return [
      warning(
        `no worker can start: Marathon has ${open} open deployments, and cluster.max-deployments is ${this.#maxDeployments}`,
      ),
    ];
  }

  async #checkMesos(): Promise<Problem[]> {
    const agents = await this.#mesos.agents();
    await this.#declined.update(agents, []);
    const declined = agents.flatMap((agent) => {
      const cause = this.#declined.causeFor(agent);
      return cause ? [warning(`agent ${agent.hostname} ${cause}, so it gets no workers`)] : [];
    });
    return [...checkAgents(agents, this.#advertiseUrls), ...declined];
  }

  /** An id names either an app or a group, and our workers' apps need the group. */
  async #clash(): Promise<string | undefined> {
    const group = `/${this.#mark}`;
    if (!(await this.#marathon.hasApp(group))) return undefined;
    return `no worker can start, because their group, ${group}, is the id of an app: rename that app, or set cluster.owner`;
  }

  #factsOf(pools: readonly PoolSpec[], agents: readonly Agent[], workers: readonly ClusterWorker[]) {
    const facts = poolProblems(pools, unsupported);
    const saved = new Set(
      agents.filter((agent) => this.#declined.isSavedForGpus(agent)).map(({ hostname }) => hostname),
    );
    for (const { name } of saved.size > 0 ? pools.filter((pool) => !pool.shape?.gpu && !facts.has(pool.name)) : []) {
      // Workers that were placed while an agent's GPUs were all in use may stay.
      const own = new Set(
        workers.filter(({ pool, phase }) => pool === name && phase !== "waiting").map(({ node }) => node),
      );
      const allowedNodes = agents.map(({ hostname }) => hostname).filter((host) => !saved.has(host) || own.has(host));
      facts.set(name, { allowedNodes });
    }
    return facts;
  }

  #appId(workerId: string): string {
    return `/${this.#mark}/${workerId}`;
  }

  /** An app is ours by its label and its place: a copy of one elsewhere is not. */
  async #ourApps(id = this.#appId("")): Promise<App[]> {
    const apps = await this.#marathon.apps({ label: `${LABELS.owner}==${this.#mark}`, id });
    const ours = apps.filter((app) => app.labels?.[LABELS.owner] === this.#mark && app.id.startsWith(id));
    for (const app of ours) refuseNewerFormat(`the Marathon app ${app.id}`, app.labels?.[LABELS.format], FORMAT);
    return ours;
  }

  async #exists(workerId: string): Promise<boolean> {
    const appId = this.#appId(workerId);
    return (await this.#ourApps(appId)).some(({ id }) => id === appId);
  }

  #asWorkers(apps: readonly App[], queue: readonly QueuedLaunch[], agents: readonly Agent[]): ClusterWorker[] {
    const queued = new Map(queue.map((launch) => [launch.app?.id, launch]));
    const hosts = new Set(agents.map(({ hostname }) => hostname));
    return apps.map((app) => {
      const node = app.labels?.[LABELS.node] ?? "";
      return {
        id: app.id.slice(this.#appId("").length),
        pool: app.labels?.[LABELS.pool] ?? "",
        node,
        shape: { cpu: app.cpus, memoryMb: app.mem, gpu: app.gpus },
        revision: app.labels?.[LABELS.revision] ?? "",
        index: indexFrom(app.labels?.[LABELS.index]),
        ...progressOf(app, queued.get(app.id), hosts.has(node)),
      };
    });
  }

  /** A deleted app leaves the list at once, but its task holds its room for as long as the deployment is open. */
  #stillStopping(present: readonly ClusterWorker[], deployments: readonly Deployment[]): ClusterWorker[] {
    const presentIds = new Set(present.map(({ id }) => id));
    const changing = new Set(deployments.flatMap(({ affectedApps }) => affectedApps));
    return [...this.#listed.values()]
      .filter(({ phase }) => phase === "starting" || phase === "running" || phase === "stopping")
      .filter(({ id }) => !presentIds.has(id) && changing.has(this.#appId(id)))
      .map((worker) => ({ ...worker, phase: "stopping" }));
  }
}
