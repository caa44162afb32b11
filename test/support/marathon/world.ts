import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { sendSignal } from "../../../src/clusters/local/processes.js";

export interface FakeAgent {
  hostname: string;
  cpus: number;
  mem: number;
  gpus?: number;
  attributes?: Record<string, string | number>;
  /** Set aside for another role, which uses all of it. */
  reserved?: { cpus: number; mem: number };
  active?: boolean;
  deactivated?: boolean;
  draining?: boolean;
  region?: string;
  /** We may not view the roles that use it. */
  hidesUse?: boolean;
}

export interface WorldOptions {
  agents: FakeAgent[];
  /** Marathon's `task_killing` feature: a dying task shows as KILLING, not RUNNING. */
  taskKilling?: boolean;
  /** How long a second of grace or backoff lasts. */
  secondMs?: number;
}

export interface Task {
  id: string;
  app: App;
  host: string;
  state: string;
  stagedAt: string;
  startedAt?: string;
  child?: ChildProcess;
  killTimer?: NodeJS.Timeout;
}

export interface App {
  // biome-ignore lint/suspicious/noExplicitAny: whatever JSON was posted
  definition: any;
  lastTaskFailure?: object;
  backoff?: { seconds: number; untilMs: number };
}

const RESOURCES = ["cpus", "mem", "gpus"] as const;

/** What Marathon and Mesos know and do. Nothing is launched but by `step`. */
export class World {
  agents: FakeAgent[];
  readonly apps = new Map<string, App>();
  /** Those of deleted apps too, until they end. */
  readonly tasks = new Set<Task>();
  deployments: { id: string; app: App }[] = [];
  /** Every task that was ever launched. */
  readonly launched: Task[] = [];
  /** The standard error of all tasks. */
  errors = "";
  readonly #options: WorldOptions;
  readonly #sandbox: { cwd: string; path: string };

  constructor(options: WorldOptions, sandbox: { cwd: string; path: string }) {
    this.agents = structuredClone(options.agents);
    this.#options = options;
    this.#sandbox = sandbox;
  }

  tasksOf(app: App) {
    return [...this.tasks].filter((task) => task.app === app);
  }

  /** Instances left to launch. */
  missing(app: App) {
    return Math.max(0, app.definition.instances - this.tasksOf(app).length);
  }

  used(hostname: string) {
    const here = [...this.tasks].filter(({ host }) => host === hostname);
    const total = (name: string) => here.reduce((sum, { app }) => sum + (app.definition[name] ?? 0), 0);
    return Object.fromEntries(RESOURCES.map((name) => [name, Math.round(1000 * total(name)) / 1000]));
  }

  backoffLeftSeconds({ backoff }: App) {
    return Math.max(0, Math.ceil(((backoff?.untilMs ?? 0) - Date.now()) / this.#ms(1)));
  }

  /** Begins a deployment, in place of any older one of the app. */
  deploy(app: App) {
    const id = randomUUID();
    this.deployments = [...this.deployments.filter((open) => open.app !== app), { id, app }];
    return id;
  }

  /** Moves every task one state on, from queued through STAGING to RUNNING. */
  step() {
    for (const task of this.tasks) if (task.state === "TASK_STAGING" && !task.killTimer) this.#run(task);
    for (const app of this.apps.values())
      if (this.missing(app) > 0 && this.backoffLeftSeconds(app) === 0) this.#stage(app);
    this.deployments = this.deployments.filter(({ app }) => {
      const tasks = this.tasksOf(app);
      return tasks.length !== app.definition.instances || tasks.some(({ state }) => state !== "TASK_RUNNING");
    });
  }

  /** SIGTERM to all of its processes, and SIGKILL after the grace that it was launched with. */
  kill(task: Task) {
    if (task.killTimer) return;
    if (!task.child?.pid || task.state === "TASK_UNREACHABLE") return void this.tasks.delete(task);
    if (this.#options.taskKilling) task.state = "TASK_KILLING";
    const graceMs = this.#ms(task.app.definition.taskKillGracePeriodSeconds ?? 3);
    task.killTimer = setTimeout(() => sendSignal(-task.child.pid, "SIGKILL"), graceMs);
    sendSignal(-task.child.pid, "SIGTERM");
  }

  /** A new leader remembers no backoff. */
  failOver() {
    for (const app of this.apps.values()) app.backoff = undefined;
  }

  /** The agent leaves Mesos's list. Its processes run on. */
  loseAgent(hostname: string) {
    this.agents = this.agents.filter((agent) => agent.hostname !== hostname);
    for (const task of this.tasks) {
      if (task.host !== hostname) continue;
      task.state = "TASK_UNREACHABLE";
      if (task.app.definition.unreachableStrategy !== "disabled") this.tasks.delete(task);
    }
  }

  async stop() {
    this.apps.clear();
    const alive = this.launched.map(({ child }) => child).filter((c) => c?.pid && c.exitCode === null && !c.signalCode);
    for (const child of alive) sendSignal(-child.pid, "SIGKILL");
    await Promise.all(alive.map((child) => once(child, "exit")));
  }

  #ms(seconds: number) {
    return seconds * (this.#options.secondMs ?? 1000);
  }

  #stage(app: App) {
    const { definition } = app;
    const pin = definition.constraints?.find(
      ([field, operator]) => field === "hostname" && operator === "CLUSTER",
    )?.[2];
    const agent = this.agents.find((candidate) => {
      const { hostname, active = true, deactivated, draining, reserved } = candidate;
      const used = this.used(hostname);
      const free = (name: string) => (candidate[name] ?? 0) - (reserved?.[name] ?? 0) - used[name] + 1e-6;
      const fits = RESOURCES.every((name) => (definition[name] ?? 0) <= free(name));
      return fits && active && !deactivated && !draining && hostname === (pin ?? hostname);
    });
    if (!agent) return;
    const id = `${definition.id.slice(1).replaceAll("/", "_")}.${randomUUID()}`;
    const task = { id, app, host: agent.hostname, state: "TASK_STAGING", stagedAt: new Date().toISOString() };
    this.tasks.add(task);
    this.launched.push(task);
  }

  #run(task: Task) {
    const { id, args, cmd, env } = task.app.definition;
    const [program, ...rest] = args ?? ["/bin/sh", "-c", cmd];
    const child = spawn(program, rest, {
      cwd: this.#sandbox.cwd,
      env: { PATH: this.#sandbox.path, ...env, MARATHON_APP_ID: id, MESOS_TASK_ID: task.id, HOST: task.host },
      stdio: ["ignore", "ignore", "pipe"],
      detached: true,
    });
    Object.assign(task, { child, state: "TASK_RUNNING", startedAt: new Date().toISOString() });
    child.stderr.on("data", (text) => {
      this.errors += text;
    });
    child.once("error", (error) => this.#ended(task, `Failed to launch command: ${error.message}`));
    child.once("exit", (code, signal) => {
      sendSignal(-child.pid, "SIGKILL");
      const how = signal ? `terminated with signal ${signal}` : `exited with status ${code}`;
      this.#ended(task, code === 0 ? undefined : `Command ${how}`);
    });
  }

  #ended(task: Task, failure: string | undefined) {
    clearTimeout(task.killTimer);
    if (task.state === "TASK_UNREACHABLE" || !this.tasks.delete(task) || task.killTimer) return;
    const { app, host } = task;
    const { backoffSeconds = 1, backoffFactor = 1.15, maxLaunchDelaySeconds = 300 } = app.definition;
    const seconds = Math.min(maxLaunchDelaySeconds, app.backoff ? app.backoff.seconds * backoffFactor : backoffSeconds);
    app.backoff = { seconds, untilMs: Date.now() + this.#ms(seconds) };
    if (!failure) return;
    const timestamp = new Date().toISOString();
    app.lastTaskFailure = { taskId: task.id, host, state: "TASK_FAILED", message: failure, timestamp };
  }
}
