import { describe, expect, it } from "vitest";
import { startDaemon } from "../support/daemon.js";
import { writeFiles } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { waitFor } from "../support/wait.js";
import { openJournal, TASK_SCRIPT } from "./journal.js";
import { runMainJob } from "./main-job.js";

const WORKER = ["poolwright", "worker", "--"];
const SUPERVISED_WORKER = ["poolwright", "supervise", "--", ...WORKER];

/** Keeps the journal of task.sh, but a task lasts until the test says to hurry. */
const HELD_TASK = `task=$(cat); echo "begun $task" >> "$0/journal"
  until [ -e "$0/hurry" ]; do sleep 0.1; done; echo "done $task" >> "$0/journal"`;

async function startCluster(hosts: string[], options = {}) {
  const agents = hosts.map((hostname) => ({ hostname, cpus: 5, mem: 8192, reserved: { cpus: 1, mem: 1024 } }));
  const fake = await startFakeMarathon({ agents, mesosLagMs: 1500, ...options });
  const settings = {
    "cluster.type": "marathon",
    "cluster.url": fake.url,
    "cluster.mesos-url": `${fake.followerUrl},${fake.mesosUrl}`,
    "scaling.interval": "200ms",
  };
  const ownApps = () => [...fake.world.apps.keys()].filter((id) => id.startsWith("/poolwright/"));
  return { ...fake, settings, ownApps };
}

async function publish(queue, payloads, installation) {
  expect(await installation.cli(["publish", queue], payloads.join("\n"))).toMatchObject({ code: 0 });
}

const events = (daemon, name) => daemon.logs().filter(({ event }) => event === name);

describe("on the fake Marathon, with Mesos lagging", () => {
  it("the main job runs every task once, through two crashes of the daemon", async () => {
    const { settings, ownApps, world, call, mesos } = await startCluster(["a", "b"]);
    call("POST", "/v2/apps", { id: "/web", cmd: "exec sleep 600", cpus: 0.5 });
    await waitFor("Mesos to show the other job", () => mesos.agents().slaves[0].used_resources.cpus === 1.5);
    await runMainJob({
      settings,
      nodeCpu: 4,
      worker: (queue, folder) => ({
        command: [...(queue === "small" ? WORKER : SUPERVISED_WORKER), "sh", TASK_SCRIPT, folder],
      }),
      publish,
      ownJobs: ownApps,
      foreignJob: () => call("GET", "/v2/apps?id=/web&embed=apps.tasks").body,
    });
    expect(new Set(world.launched.map(({ app }) => app)).size, "no app was restarted").toBe(world.launched.length);
  });

  it("under smart, a pilled worker finishes its task and takes no other", async () => {
    const { settings, ownApps } = await startCluster(["a"]);
    const journal = openJournal();
    const pool = (wrapper) => ({
      command: [...wrapper, "sh", "-c", HELD_TASK, journal.folder],
      cpu: 1,
      memory: 64,
      max: 1,
    });
    const pools = { plain: pool(WORKER), supervised: pool(SUPERVISED_WORKER) };
    const daemon = await startDaemon({ settings, pools });
    for (const name of Object.keys(pools)) await publish(name, journal.tasks(name, 5), daemon);
    await waitFor("both workers to be busy", () => journal.entries("begun").length === 2);
    for (const name of Object.keys(pools)) await daemon.cli(["pin", name, "0", "--until", "1h"]);
    await waitFor("both pills", () => events(daemon, "worker-pilled").length === 2);
    expect(ownApps()).toHaveLength(2);
    writeFiles(journal.folder, { hurry: "" });
    await waitFor("the apps to be deleted", () => ownApps().length === 0);
    expect(journal.entries("begun").sort()).toEqual(["plain-0", "supervised-5"]);
    expect(journal.entries("done").sort()).toEqual(["plain-0", "supervised-5"]);
    expect(events(daemon, "worker-killed")).toEqual([]);
  });

  it("under direct, a busy worker is killed to make room, and its task runs again", async () => {
    const { settings, ownApps } = await startCluster(["a"], { secondMs: 100 });
    const journal = openJournal();
    const pool = { command: [...WORKER, "sh", "-c", HELD_TASK, journal.folder], cpu: 2, memory: 64 };
    const daemon = await startDaemon({
      settings: { ...settings, "bep.wms.scaling.supervisor": "direct" },
      pools: { first: pool, second: pool },
    });
    await publish("first", journal.tasks("first", 6), daemon);
    await waitFor("the cluster to be full", () => journal.entries("begun").length === 2);
    await publish("second", journal.tasks("second", 3), daemon);
    await waitFor("the second pool to begin", () => journal.entries("begun", "second").length > 0);
    expect(events(daemon, "worker-killed")).toMatchObject([{ pool: "first", cause: "direct" }]);
    await journal.finish();
    await waitFor("the pools to shrink to nothing", () => ownApps().length === 0);
    journal.expectNoneLost();
    expect(journal.entries("begun", "first").length).toBeGreaterThan(6);
  });

  it("a pool whose workers fail enters error mode, and leaves it when its worker.yml is mended", async () => {
    const { settings } = await startCluster(["a"]);
    const journal = openJournal();
    const daemon = await startDaemon({
      settings,
      pools: { ocr: { command: ["sh", "-c", "exit 3"], cpu: 2, memory: 64 } },
    });
    await publish("ocr", journal.tasks("ocr", 2), daemon);
    const { cause } = await waitFor("error mode", async () => (await daemon.pool("ocr"))?.errorMode);
    expect(cause).toContain("Command exited with status 3");
    daemon.writePool("ocr", { command: [...WORKER, "sh", TASK_SCRIPT, journal.folder], cpu: 4, memory: 64 });
    await journal.finish();
    journal.expectEachRanOnce();
  });
});
