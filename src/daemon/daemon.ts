import { CLUSTERS } from "../clusters/registry.js";
import type { Settings } from "../config/settings/settings.js";
import { InputError, messageOf } from "../model/problems.js";
import type { PoolSpec } from "../ports/pool-spec.js";
import { advertisedUrls, localUrl } from "../server/address.js";
import { registerScalerRoutes } from "../server/routes/scaler.js";
import { publishAddress } from "../state/daemon-address.js";
import { checkQueues } from "./backends.js";
import { FixedDelayLoop } from "./loop.js";
import { type AssemblyOptions, assemble, type Parts } from "./parts.js";
import { reloaded } from "./reload.js";
import { ScheduledBatches } from "./scheduled-batches.js";
import { listen, portsToTry } from "./server.js";
import { drainOwnWorkers, LOCAL_STANDBY_WARNING, warningsOfTwoLeaders, whyNoStandby } from "./standby.js";
import { submitScheduled } from "./submit-scheduled.js";

/** A standby asks for the lease this often, however long the interval. */
const STANDBY_RETRY_MS = 1000;
const SCHEDULE_TICK_MS = 1000;

export interface DaemonOptions extends Pick<AssemblyOptions, "dryRun" | "log" | "onEvent"> {
  readonly settings: Settings;
  /** Called once the server listens, before the first iteration. */
  readonly onListening?: (url: string, parts: Parts) => void;
}

/** The life of one daemon: start, iterate, reload, stop. Signals and the exit code are its caller's. */
export class Daemon {
  readonly #options: DaemonOptions;
  readonly #iterations = new FixedDelayLoop();
  readonly #schedules = new FixedDelayLoop();
  readonly #closers: (() => unknown)[] = [];
  #settings: Settings;
  #parts: Parts | undefined;
  #port: number;
  #role: string | undefined;
  #areRisksLogged = false;
  #hasWarnedAsStandby = false;
  #onIterated = (): void => {};

  constructor(options: DaemonOptions) {
    this.#options = options;
    this.#settings = options.settings;
    this.#port = options.settings.server.port;
  }

  /** Resolves once it has been stopped, and rejects if it cannot start or go on. Either way all is closed. */
  async run(): Promise<void> {
    try {
      const parts = await assemble({
        ...this.#options,
        settings: () => this.#settings,
        advertisedUrls: () => advertisedUrls(this.#settings, this.#port),
        atEnd: (close) => this.#closers.push(close),
      });
      this.#parts = parts;
      await this.#askForLease(parts);
      await this.#startSchedules(parts);
      await this.#serve(parts);
      await this.#iterations.run(
        () => this.#iterate(parts),
        () => Math.min(this.#settings.scaler.intervalMs, this.#role === "standby" ? STANDBY_RETRY_MS : Infinity),
      );
    } finally {
      for (const close of this.#closers.reverse()) await this.#warnOnFailure("while stopping", close);
    }
  }

  stop(): void {
    this.#iterations.stop();
  }

  /** Stops, and kills local workers instead of waiting for their tasks. */
  stopAtOnce(): void {
    this.stop();
    void this.#warnOnFailure("while stopping", () => this.#parts?.cluster.endWorkers?.({ graceMs: 0 }));
  }

  reload(next: Settings): void {
    const { log } = this.#options;
    const { settings, waiting } = reloaded(this.#settings, next);
    this.#settings = settings;
    this.#parts?.scaler.configure(settings.scaler);
    this.#parts?.pools.configure(settings);
    this.#parts?.tasks?.configure(settings);
    this.#parts?.cluster.configure?.(settings.tasks);
    this.#areRisksLogged = false;
    log.level = settings.log.level;
    log.info({ event: "reloaded" }, "reloaded the settings");
    if (waiting.length > 0) log.warn({ event: "warning" }, `changes to ${waiting.join(", ")} need a restart`);
    this.#iterations.wake();
  }

  /** Asks for the lease before anything is served, and throws if it has a rival and cannot be a standby. */
  async #askForLease(parts: Parts): Promise<void> {
    const specs = await this.#readSpecs(parts);
    if (this.#options.dryRun) return;
    const refusal = whyNoStandby(this.#settings, specs);
    if (refusal) await parts.lease.acquireUnlessRival();
    else await parts.lease.acquire().catch(() => false);
    if (refusal && parts.lease.hasRival) throw refusal;
    await parts.tasks?.open();
  }

  async #serve(parts: Parts): Promise<void> {
    const { dryRun, log, onListening } = this.#options;
    const { server, stateDir } = this.#settings;
    const ready = new Promise<void>((resolve) => {
      this.#onIterated = resolve;
    });
    registerScalerRoutes(parts.app, { scaler: parts.scaler, ready, onControl: () => this.#iterations.wake() });
    this.#port = await listen(parts.app, server.host, portsToTry(this.#settings, dryRun));
    const url = localUrl({ ...server, port: this.#port });
    if (!dryRun) this.#closers.push(await publishAddress(stateDir, url));
    log.info({ event: "listening", url }, `listening on ${url}`);
    onListening?.(url, parts);
  }

  async #iterate(parts: Parts): Promise<void> {
    const { log, dryRun } = this.#options;
    await parts.scaler.iterate().catch((error) => {
      if (error instanceof InputError) throw error;
      log.error({ event: "iteration-failed" }, `an iteration failed: ${messageOf(error)}`);
    });
    this.#onIterated();
    const role = dryRun ? "dry run" : parts.lease.isHeld() ? "leader" : "standby";
    if (role === "standby" && parts.lease.hasRival) await this.#standBy(parts);
    if (!this.#areRisksLogged) void this.#warnOnFailure("while checking", () => this.#logRisks(parts));
    if (role !== this.#role) log.info({ event: "role", role }, `running as ${role === "leader" ? "the" : "a"} ${role}`);
    this.#role = role;
  }

  async #standBy(parts: Parts): Promise<void> {
    const refusal = whyNoStandby(this.#settings, await this.#readSpecs(parts));
    if (refusal) throw refusal;
    if (!CLUSTERS[this.#settings.cluster.type].runsOnThisMachine) return;
    if (!this.#hasWarnedAsStandby) this.#options.log.warn({ event: "warning" }, LOCAL_STANDBY_WARNING);
    this.#hasWarnedAsStandby = true;
    await this.#warnOnFailure("while draining this machine's workers", () => drainOwnWorkers(parts.cluster));
  }

  /** Errors show in every iteration; these would show only in `check`. */
  async #logRisks(parts: Parts): Promise<void> {
    this.#areRisksLogged = true;
    const specs = await this.#readSpecs(parts);
    const warnings = [...warningsOfTwoLeaders(this.#settings), ...parts.pools.warnings()];
    for (const warning of warnings) this.#options.log.warn({ event: "problem" }, warning);
    // The scaler's own queues were opened with the settings of the start.
    const problems = await Promise.all([
      parts.cluster.check(specs),
      checkQueues(this.#settings, specs, { tasks: parts.tasks?.service }),
    ]);
    for (const { severity, message } of problems.flat()) {
      if (severity === "warning") this.#options.log.warn({ event: "problem" }, message);
    }
  }

  async #startSchedules({ tasks, pools, lease }: Parts): Promise<void> {
    if (!tasks) return;
    const { log } = this.#options;
    const batches = new ScheduledBatches({
      stateDir: this.#settings.stateDir,
      submit: (due) => submitScheduled(tasks.service, due, log),
      warn: (message) => log.warn({ event: "warning" }, message),
    });
    await batches.load();
    const advance = (): Promise<void> =>
      batches.advance(pools, {
        nowMs: Date.now(),
        leads: lease.isHeld(),
        retentionMs: this.#settings.tasks.retentionMs,
      });
    const running = this.#schedules.run(
      () => this.#warnOnFailure("in the schedules", advance),
      () => SCHEDULE_TICK_MS,
    );
    this.#closers.push(() => {
      this.#schedules.stop();
      return running;
    });
  }

  /** The scaler warns of a folder that cannot be read. */
  async #readSpecs({ pools }: Parts): Promise<PoolSpec[]> {
    const entries = await pools.read(Date.now()).catch(() => []);
    return entries.flatMap(({ spec }) => spec ?? []);
  }

  async #warnOnFailure(when: string, action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.#options.log.warn({ event: "warning" }, `${when}: ${messageOf(error)}`);
    }
  }
}
