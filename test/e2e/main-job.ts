import { expect } from "vitest";
import type { PoolStatus } from "../../src/scaler/api.js";
import { type Installation, startDaemon } from "../support/daemon.js";
import { waitFor } from "../support/wait.js";
import { openJournal } from "./journal.js";

const BACKLOG = 600;

/** A cluster of two equal nodes, and a queue source. */
export interface MainJobHarness {
  settings: Record<string, string | number>;
  /** A node's cores. Other jobs hold some of one node's, but at most a quarter. */
  nodeCpu: number;
  /** The `worker.yml` fields that make a worker of `queue` keep the journal in `folder`: see consumer.js and task.sh. */
  worker(queue: string, folder: string): object;
  publish(queue: string, payloads: string[], installation: Installation): Promise<unknown>;
  /** The IDs of the jobs on the cluster that Poolwright made. */
  ownJobs(): string[] | Promise<string[]>;
  /** Anything that would change if the job that is not ours were touched. */
  foreignJob(): unknown;
}

export const workerCount = (pool?: PoolStatus) => Object.values(pool?.workers ?? {}).reduce((a, b) => a + b, 0);

/** Poolwright's main job, through the built command. */
export async function runMainJob(harness: MainJobHarness) {
  const journal = openJournal();
  const foreignBefore = await harness.foreignJob();
  const pool = (name: string, cpu: number) => ({
    ...{ cpu, memory: "256MB", startup: "1s", taskTime: "1s" },
    ...harness.worker(name, journal.folder),
  });
  const pools = { small: pool("small", harness.nodeCpu / 4), large: pool("large", harness.nodeCpu / 2) };
  let daemon = await startDaemon({ settings: { "scaling.interval": "500ms", ...harness.settings }, pools });

  // Paused, so that the first iteration that may act sees the whole backlog.
  await waitFor("the daemon to lead", async () => (await daemon.cli(["pause", "small"])).code === 0);
  await harness.publish("small", journal.tasks("small", BACKLOG), daemon);
  await waitFor("the backlog", async () => (await daemon.pool("small")).ready === BACKLOG);
  const filled = waitFor("the first workers", async () => workerCount(await daemon.pool("small")));
  await daemon.cli(["resume", "small"]);
  expect(await filled).toBe(7);
  await waitFor("all of them to work", () => journal.entries("begun").length - journal.entries("done").length === 7);

  const jobsBefore = await harness.ownJobs();
  await daemon.stop("SIGKILL");
  daemon = await startDaemon(daemon);
  await waitFor("the daemon to adopt its workers", async () => workerCount(await daemon.pool("small")) === 7);
  await journal.progresses("small");
  expect(await harness.ownJobs()).toEqual(jobsBefore);

  await harness.publish("large", journal.tasks("large", 40), daemon);
  await waitFor("room to be made", () => daemon.logs().some(({ event }) => event === "worker-pilled"));
  await daemon.stop("SIGKILL");
  daemon = await startDaemon(daemon);
  await journal.progresses("large");
  expect(journal.entries("begun", "small").length).toBeLessThan(BACKLOG);

  await journal.finish();
  await waitFor("the pools to shrink to nothing", async () => (await harness.ownJobs()).length === 0);
  journal.expectEachRanOnce();
  expect(await harness.foreignJob()).toEqual(foreignBefore);
}
