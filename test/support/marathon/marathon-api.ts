import type { App, Task, World } from "./world.js";

export type Answer = [status: number, body?: unknown, headers?: Record<string, string>];

const ID_PART = "[a-z0-9]([a-z0-9-]*[a-z0-9])?";
const VALID_ID = new RegExp(`^(/${ID_PART}(\\.${ID_PART})*)+$`);
const RESERVED_ID = /\/(restart|tasks|versions)$/;
const NOT_FOUND: Answer = [404, { message: "does not exist" }];

/** Marathon's REST API over a `World`. */
export class MarathonApi {
  readonly #world: World;
  readonly #maxDeployments: number;

  constructor(world: World, maxDeployments = 100) {
    this.#world = world;
    this.#maxDeployments = maxDeployments;
  }

  answer(method: string, path: string, query: URLSearchParams, body: string): Answer {
    const route = `${method} ${path}`;
    if (route === "GET /v2/apps") return [200, { apps: this.#list(query) }];
    if (route === "GET /v2/queue") return [200, { queue: this.#queue() }];
    if (route === "GET /v2/deployments") {
      return [200, this.#world.deployments.map(({ id, app }) => ({ id, affectedApps: [app.definition.id] }))];
    }
    if (route === "POST /v2/apps") return this.#create(body);
    const [, appId, taskId] = /^DELETE \/v2\/apps(\/.+?)(?:\/tasks\/([^/]+))?$/.exec(route) ?? [];
    const app = this.#world.apps.get(appId);
    if (!app) return NOT_FOUND;
    return taskId ? this.#killTask(app, taskId, query) : this.#delete(app, query.get("force") !== "false");
  }

  #list(query: URLSearchParams) {
    const [key, value] = query.get("label")?.split("==") ?? [];
    const embeds = (name: string) => query.getAll("embed").includes(`apps.${name}`);
    return [...this.#world.apps.values()]
      .filter(({ definition: { id, labels } }) => id.includes(query.get("id") ?? "") && labels?.[key] === value)
      .map((app) => {
        const tasks = this.#world.tasksOf(app);
        const count = (state: string) => tasks.filter((task) => task.state === state).length;
        return {
          ...app.definition,
          tasksStaged: count("TASK_STAGING"),
          tasksRunning: count("TASK_RUNNING"),
          deployments: this.#locks(app),
          ...(embeds("tasks") && { tasks: tasks.map(shown) }),
          ...(embeds("lastTaskFailure") && { lastTaskFailure: app.lastTaskFailure }),
        };
      });
  }

  #queue() {
    return [...this.#world.apps.values()]
      .filter((app) => this.#world.missing(app) > 0)
      .map((app) => {
        const timeLeftSeconds = this.#world.backoffLeftSeconds(app);
        const delay = { timeLeftSeconds, overdue: timeLeftSeconds === 0 };
        return { app: app.definition, count: this.#world.missing(app), delay };
      });
  }

  #create(body: string): Answer {
    let app: App;
    try {
      app = { definition: { instances: 1, cpus: 1, mem: 128, ...JSON.parse(body) } };
    } catch {
      return [400, { message: "Invalid JSON" }];
    }
    const { id, cmd, args } = app.definition;
    const invalid = (path: string): Answer => [422, { message: "Object is not valid", details: [{ path }] }];
    if (!VALID_ID.test(id) || RESERVED_ID.test(id)) return invalid("/id");
    if (!cmd === !args) return invalid("/");
    if (this.#world.apps.has(id)) return [409, { message: `An app with id [${id}] already exists.` }];
    const refusal = this.#refusal(app, false);
    if (refusal) return refusal;
    this.#world.apps.set(id, app);
    return [201, { ...app.definition, deployments: [{ id: this.#world.deploy(app) }] }];
  }

  #delete(app: App, force: boolean): Answer {
    const refusal = this.#refusal(app, force);
    if (refusal) return refusal;
    this.#world.apps.delete(app.definition.id);
    return this.#scale(app, 0, this.#world.tasksOf(app));
  }

  #killTask(app: App, taskId: string, query: URLSearchParams): Answer {
    const task = this.#world.tasksOf(app).find(({ id }) => id === taskId);
    if (query.get("scale") !== "true") {
      if (task) this.#world.kill(task);
      return task ? [200, { task: shown(task) }] : NOT_FOUND;
    }
    if (query.get("wipe") === "true") return [400, { message: "You cannot use scale and wipe at the same time." }];
    // Without KILLING, a dying task is taken for a live one and counted off again.
    const victims = task && task.state !== "TASK_KILLING" ? [task] : [];
    const instances = Math.max(0, app.definition.instances - victims.length);
    return this.#refusal(app, query.get("force") === "true") ?? this.#scale(app, instances, victims);
  }

  #scale(app: App, instances: number, victims: Task[]): Answer {
    app.definition.instances = instances;
    for (const task of victims) this.#world.kill(task);
    return [200, { deploymentId: this.#world.deploy(app), version: new Date().toISOString() }];
  }

  #locks({ definition }: App) {
    return this.#world.deployments.filter(({ app }) => app.definition.id === definition.id).map(({ id }) => ({ id }));
  }

  #refusal(app: App, force: boolean): Answer | undefined {
    if (this.#world.deployments.length >= this.#maxDeployments) {
      return [403, { message: `Max number (${this.#maxDeployments}) of running deployments is achieved.` }];
    }
    const deployments = this.#locks(app);
    if (deployments.length === 0 || force) return undefined;
    return [409, { message: "App is locked by one or more deployments.", deployments }];
  }
}

function shown({ id, app, host, state, stagedAt, startedAt }: Task) {
  return { id, appId: app.definition.id, host, slaveId: `${host}-S0`, state, stagedAt, startedAt };
}
