import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import type { Cluster, Launch, Phase } from "../../src/ports/cluster.js";
import type { PoolSpec } from "../../src/ports/pool-spec.js";
import { tempFolder } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { poolSpec } from "./pool-spec.js";

/** `idle` exits with code 0 on its pill, `busy` outlasts the test, and `failing` fails by itself. */
export type Behaviour = "idle" | "busy" | "failing";

/** Made afresh for each test. The cluster needs an eligible node with room for two small workers. */
export interface ClusterHarness {
  cluster: Cluster;
  /** A pool with a `shape`, whose workers behave so. Called once for each worker, before it is started. */
  pool(behaviour: Behaviour): PoolSpec;
  /** Whether the worker has come far enough to heed a pill. */
  isUp(workerId: string): boolean;
  /** Lets time pass until `probe` is truthy. Default: `waitFor`. */
  until?(what: string, probe: () => unknown): Promise<unknown>;
  /** The adapter of a restarted daemon, which remembers nothing. Default: the same adapter. */
  reopen?(): Cluster | Promise<Cluster>;
  /** An adapter with another `cluster.owner`. Required by the trait `shared`. */
  stranger?(): Cluster | Promise<Cluster>;
}

export interface ClusterTraits {
  /** `pill` reaches the worker. */
  signals: boolean;
  /** A worker that has its pill cannot be killed. */
  finalPills?: boolean;
  /** Several installations can use one cluster. */
  shared: boolean;
}

/** The `pool` and `isUp` of a harness whose workers are real processes on this machine. */
export function realWorkers(fields: Partial<PoolSpec> = {}): Pick<ClusterHarness, "pool" | "isUp"> {
  const folder = tempFolder();
  const script = join(import.meta.dirname, "worker.sh");
  return {
    pool: (behaviour) =>
      poolSpec(`Größe 100% ${behaviour}`, { command: ["/bin/sh", script, behaviour, folder], folder, ...fields }),
    isUp: (workerId) => existsSync(join(folder, workerId)),
  };
}

const LIVE: Phase[] = ["waiting", "starting", "running"];

async function drive(open: () => ClusterHarness | Promise<ClusterHarness>) {
  const harness = await open();
  const { cluster } = harness;
  const until = harness.until ?? waitFor;
  const pools: PoolSpec[] = [];
  const launches: Launch[] = [];
  const read = (from = cluster) => from.read(pools);
  const listed = async (id: string, from = cluster) => (await read(from)).workers.filter((worker) => worker.id === id);
  const phaseOf = async (id: string) => (await listed(id))[0]?.phase;
  const reaches = (id: string, ...phases: (Phase | undefined)[]) =>
    until(`${id} to be ${phases.map((phase) => phase ?? "gone").join(" or ")}`, async () =>
      phases.includes(await phaseOf(id)),
    );
  const ends = (id: string) => reaches(id, "exited", "failed", undefined);

  async function start(behaviour: Behaviour) {
    const pool = harness.pool(behaviour);
    if (!pools.some(({ name }) => name === pool.name)) pools.push(pool);
    const id = `${behaviour}-${randomUUID().slice(0, 8)}`;
    const node = (await read()).nodes.findLast(({ eligible }) => eligible).id;
    const env = { POOLWRIGHT_WORKER_ID: id, POOLWRIGHT_POOL: pool.name };
    const launch = { id, pool, node, shape: pool.shape, revision: "revision-7", index: launches.length, env };
    launches.push(launch);
    await cluster.start(launch);
    return launch;
  }

  async function run(behaviour: Behaviour) {
    const launch = await start(behaviour);
    await until(`${launch.id} to run`, async () => harness.isUp(launch.id) && (await phaseOf(launch.id)) === "running");
    return launch;
  }

  /** Shows that something does not happen, by waiting for another worker's whole life instead of for a fixed time. */
  async function settle() {
    const { id } = await run("idle");
    await cluster.kill(id);
    await ends(id);
  }

  onTestFinished(async () => {
    for (const { id } of launches) await cluster.kill(id);
    for (const { id } of launches) await ends(id).then(() => cluster.remove(id));
    await cluster.close();
  });
  return { harness, cluster, until, pools, read, listed, phaseOf, reaches, ends, start, run, settle };
}

/** What the scaler relies on in every `Cluster`. It ends the workers that it starts, and closes `cluster`. */
export function clusterContract(
  name: string,
  traits: ClusterTraits,
  open: () => ClusterHarness | Promise<ClusterHarness>,
) {
  describe(`${name} keeps the cluster contract`, () => {
    it("lists its nodes, and finds no error in a sound pool", async () => {
      const { harness, cluster, read } = await drive(open);
      const { nodes, workers } = await read();
      expect(workers).toEqual([]);
      expect(nodes.length).toBeGreaterThan(0);
      expect(new Set(nodes.map(({ id }) => id)).size).toBe(nodes.length);
      for (const { capacity, foreign } of nodes) {
        expect(Math.min(capacity.cpu, capacity.memoryMb)).toBeGreaterThan(0);
        expect(Math.min(foreign.cpu, foreign.memoryMb, foreign.gpu)).toBeGreaterThanOrEqual(0);
      }
      const problems = await cluster.check([harness.pool("idle")]);
      expect(problems.filter(({ severity }) => severity === "error")).toEqual([]);
    });

    it("runs one worker as launched, however often it is asked, and does not count it as foreign", async () => {
      const { cluster, read, listed, run, until } = await drive(open);
      const foreign = async () => JSON.stringify((await read()).nodes.map((node) => node.foreign));
      const before = await foreign();
      const launch = await run("idle");
      await cluster.start(launch);
      const { id, node, shape, revision } = launch;
      expect(await listed(id)).toMatchObject([{ id, pool: launch.pool.name, node, shape, revision, phase: "running" }]);
      await until("other jobs' room to be as before", async () => (await foreign()) === before);
    });

    it.runIf(traits.signals)("lists a pilled worker as exited until it is removed, and never restarts it", async () => {
      const { cluster, phaseOf, reaches, run, settle } = await drive(open);
      const { id } = await run("idle");
      await cluster.pill(id);
      await reaches(id, "exited");
      await settle();
      expect(await phaseOf(id)).toBe("exited");
      await cluster.remove(id);
      await reaches(id, undefined);
      await cluster.remove(id);
    });

    it.runIf(!traits.signals)("leaves pills to the daemon, and removes a worker that has drained", async () => {
      const { cluster, phaseOf, reaches, run, settle } = await drive(open);
      const { id } = await run("idle");
      await cluster.pill(id);
      await settle();
      expect(await phaseOf(id)).toBe("running");
      await cluster.remove(id);
      await reaches(id, undefined);
      await cluster.remove(id);
    });

    it.runIf(traits.finalPills)("says that a pill is final, and ends a busy worker at the pill's limit", async () => {
      const { cluster, listed, reaches, run, until } = await drive(open);
      const { id } = await run("busy");
      expect(await listed(id)).toMatchObject([{ pillIsFinal: true, unkillable: undefined }]);
      await cluster.pill(id, 4000);
      await cluster.pill(id);
      await until("the pill to be on record", async () => (await listed(id))[0].pilledAtMs);
      await reaches(id, "failed");
    });

    it.runIf(!traits.finalPills)("lets a busy worker outlive its pills, but not a kill", async () => {
      const { cluster, phaseOf, reaches, ends, run, settle } = await drive(open);
      const { id } = await run("busy");
      await cluster.pill(id);
      await cluster.pill(id);
      await settle();
      expect(await phaseOf(id)).toBe("running");
      await cluster.kill(id);
      await cluster.kill(id);
      await ends(id);
      await cluster.remove(id);
      await reaches(id, undefined);
    });

    it("kills a worker that has only just been asked for", async () => {
      const { cluster, phaseOf, ends, start, settle } = await drive(open);
      const { id } = await start("busy");
      await cluster.kill(id);
      await settle();
      await ends(id);
      expect(LIVE).not.toContain(await phaseOf(id));
    });

    it("lists a failure with its cause until it is removed, and never restarts it", async () => {
      const { cluster, listed, reaches, start, settle } = await drive(open);
      const { id, node } = await start("failing");
      await reaches(id, "failed");
      await settle();
      expect(await listed(id)).toMatchObject([{ phase: "failed", node, detail: expect.stringMatching(/\w/) }]);
      await cluster.remove(id);
      await reaches(id, undefined);
    });

    it("takes a kill or removal of a worker that is gone as done", async () => {
      const { cluster, read } = await drive(open);
      await cluster.kill("never-started");
      await cluster.remove("never-started");
      expect((await read()).workers).toEqual([]);
    });

    it("shows a restarted daemon its workers, even of a pool that is gone, and lets it end them", async () => {
      const { harness, cluster, until, run } = await drive(open);
      const { id, pool, node, shape, revision, index } = await run("busy");
      const next = (await harness.reopen?.()) ?? cluster;
      const workers = async () => (await next.read([])).workers;
      expect(await workers()).toMatchObject([{ id, pool: pool.name, node, shape, revision, index, phase: "running" }]);
      await next.kill(id);
      await until("the worker to end", async () => (await workers()).every(({ phase }) => !LIVE.includes(phase)));
      if (next !== cluster) await next.close();
    });

    it.runIf(traits.shared)("is left alone by another installation, which counts its room as taken", async () => {
      const { harness, until, read, phaseOf, run, settle } = await drive(open);
      const stranger = await harness.stranger();
      const takenMb = async (from?: Cluster) =>
        (await read(from)).nodes.reduce((total, { foreign }) => total + foreign.memoryMb, 0);
      const { id, shape } = await run("idle");
      await until("the room to be taken", async () => (await takenMb(stranger)) === (await takenMb()) + shape.memoryMb);
      expect((await read(stranger)).workers).toEqual([]);
      await Promise.allSettled([stranger.pill(id), stranger.kill(id), stranger.remove(id)]);
      await stranger.close();
      await settle();
      expect(await phaseOf(id)).toBe("running");
    });
  });
}
