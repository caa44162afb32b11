import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { runCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { ROOT, tempFolder } from "../support/files.js";
import { isLive, NOMAD, NOMAD_NODE, serviceJob, startNomad, type TestNomad } from "../support/nomad.js";
import { freePorts } from "../support/ports.js";
import { RABBITMQ, type RabbitMq, startRabbitMq } from "../support/rabbitmq.js";
import { waitFor } from "../support/wait.js";
import { CONSUMER, openJournal } from "./journal.js";
import { runMainJob, workerCount } from "./main-job.js";

async function succeeds(run: ReturnType<typeof runCli>) {
  const { code, stderr } = await run;
  expect(code, stderr).toBe(0);
}

describe.skipIf(!NOMAD || !RABBITMQ)("on real Nomad and RabbitMQ", { timeout: 400_000 }, () => {
  let nomad: TestNomad;
  let rabbitmq: RabbitMq;
  beforeAll(async () => {
    await Promise.all([
      startNomad({ clients: 3 }).then((started) => (nomad = started)),
      startRabbitMq().then((started) => (rabbitmq = started)),
    ]);
  });
  afterAll(() => Promise.all([nomad?.stop(), rabbitmq?.stop()]));
  // Registered first, so that it runs after the test's daemons have stopped.
  beforeEach(() => onTestFinished(() => nomad.startAgents().then(nomad.clear)));

  /** Each test has an owner of its own, and so a lock and a state of its own. */
  const settingsOf = (owner: string, more = {}) => ({
    "cluster.type": "nomad",
    "cluster.url": nomad.url,
    "cluster.owner": owner,
    "queues.type": "rabbitmq",
    "queues.url": rabbitmq.url,
    "scaling.interval": "500ms",
    ...more,
  });
  const consumer = (queue: string, folder: string) => [process.execPath, CONSUMER, rabbitmq.amqpUrl, queue, folder];
  const poolOf = (queue: string, folder: string, fields = {}) => ({
    ...{ command: consumer(queue, folder), cpu: 4, memory: "256MB", startup: "1s", taskTime: "1s" },
    ...fields,
  });
  const jobsOf = async (owner: string) => (await nomad.api("GET", `/v1/jobs?prefix=${owner}.`)).map(({ ID }) => ID);
  const liveAllocations = async (prefix: string) =>
    (await nomad.api("GET", "/v1/allocations")).filter((one) => one.JobID.startsWith(prefix) && isLive(one));
  const running = (prefix: string, count: number, where = (_allocation) => true) =>
    waitFor(`${count} allocations of ${prefix} to run`, async () => {
      const live = (await liveAllocations(prefix)).filter(where);
      return live.length === count && live.every(({ ClientStatus }) => ClientStatus === "running") && live;
    });
  const shrinks = (owner: string) => waitFor("no job to be left", async () => (await jobsOf(owner)).length === 0);

  it("fills the cluster, shares it, survives its own death and shrinks to nothing", async () => {
    const Constraints = [{ LTarget: `\${node.unique.name}`, Operand: "=", RTarget: "client-1" }];
    await nomad.api("POST", "/v1/jobs", { Job: serviceJob("web", ["/bin/sleep", "3600"], { job: { Constraints } }) });
    await running("web", 1);
    for (const queue of ["small", "large"]) await rabbitmq.publish(queue);
    await runMainJob({
      settings: settingsOf("main", { "cluster.nodes": "client-1,client-2" }),
      nodeCpu: NOMAD_NODE.cpu,
      worker: (queue, folder) => ({ command: consumer(queue, folder) }),
      publish: (queue, payloads) => rabbitmq.publish(queue, payloads),
      ownJobs: () => jobsOf("main"),
      foreignJob: async () =>
        (await liveAllocations("web")).map(({ ID, JobVersion, TaskStates }) => [ID, JobVersion, TaskStates]),
    });
  });

  it("gives room during a flood to a wait target, a second team and another owner's service", async () => {
    const journal = openJournal();
    for (const queue of ["urgent", "second"]) await rabbitmq.publish(queue);
    await rabbitmq.publish("flood", journal.tasks("flood", 1500));
    const daemon = await startDaemon({
      settings: settingsOf("sharer", { "teams.search.share": "50%" }),
      pools: {
        flood: poolOf("flood", journal.folder),
        urgent: poolOf("urgent", journal.folder, { maxWait: "10s" }),
        second: poolOf("second", journal.folder, { team: "search" }),
      },
    });
    const reaches = (pool: string, workers: number) =>
      waitFor(`${pool} to have ${workers} workers`, async () => workerCount(await daemon.pool(pool)) >= workers);
    await running("sharer.", 6);

    // By their backlogs alone, each of these two would get one worker of the six.
    await rabbitmq.publish("urgent", journal.tasks("urgent", 40));
    await reaches("urgent", 4);
    await waitFor("the burst to be done", () => journal.entries("done", "urgent").length === 40);
    await rabbitmq.publish("second", journal.tasks("second", 1000));
    await reaches("second", 3);
    await waitFor("the team to hold its share", async () => (await daemon.status()).teams[0].use === 0.5);

    // Room that is changing hands is free for a moment, and Nomad would place the service there without our help.
    for (const [pool, workers] of Object.entries({ urgent: 0, flood: 3, second: 3 }))
      daemon.writePool(
        pool,
        poolOf(pool, journal.folder, { max: workers, ...(pool === "second" && { team: "search" }) }),
      );
    await waitFor("the daemon to keep to those limits, with no worker on its way out", async () => {
      const pools = (await daemon.status()).pools.filter(({ name }) => name !== "urgent");
      return pools.every((pool) => pool.limit === "max" && workerCount(pool) === 3 && !pool.workers.draining);
    });
    await running("sharer.urgent", 0);
    for (const pool of ["flood", "second"]) await running(`sharer.${pool}`, 3);

    const task = { Resources: { CPU: 4000, MemoryMB: 256 } };
    await nomad.api("POST", "/v1/jobs", {
      Job: serviceJob("api", ["/bin/sleep", "3600"], { job: { Priority: 90 }, task }),
    });
    await running("api", 1);
    expect(journal.entries("done", "flood").length).toBeLessThan(1500);
    expect(daemon.logs().map(({ msg }) => msg)).toContainEqual(expect.stringMatching(/api, another owner's job/));
    await journal.finish();
    journal.expectEachRanOnce();
  });

  it("adopts a service job under load, and releases it with and without a daemon", async () => {
    const journal = openJournal();
    await rabbitmq.publish("parcels", journal.tasks("parcels", 900));
    // Three fill the cluster, and Nomad's own stop would cut every task short.
    const task = { KillTimeout: 1e6, Resources: { CPU: 6000, MemoryMB: 256 } };
    const group = { Count: 3, Scaling: { Min: 1, Max: 3, Policy: { cooldown: "1m" } } };
    await nomad.api("POST", "/v1/jobs", {
      Job: serviceJob("mailer", consumer("parcels", journal.folder), { group, task }),
    });
    await running("mailer", 3);
    await waitFor(
      "all three to consume",
      async () => (await rabbitmq.api("GET", "queues/%2F/parcels")).consumers === 3,
    );
    const groupOf = async () => (await nomad.api("GET", "/v1/job/mailer")).TaskGroups[0];
    const original = await groupOf();
    const installation = await configure({ settings: settingsOf("adopter") });
    const adopt = () => installation.cli(["adopt", "mailer", "--queue", "parcels"]);

    expect(await installation.cli(["adopt", "mailer"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--queue"),
    });
    await succeeds(adopt());
    expect(readFileSync(join(installation.folder, "pools/mailer/worker.yml"), "utf8")).toContain(
      "interruptible: false",
    );
    expect(await adopt()).toMatchObject({ code: 2 });
    const dryRun = await startDaemon(installation, { args: ["--dry-run"] });
    await waitFor("the allocations to count as workers", async () => workerCount(await dryRun.pool("mailer")) === 3);
    await dryRun.stop();
    expect(await groupOf()).toEqual(original);

    const daemon = await startDaemon(installation);
    await running("mailer", 0);
    await running("adopter.", 3);
    await journal.progresses("parcels");
    expect(await groupOf()).toMatchObject({ Count: 0, Scaling: { Enabled: false } });
    await succeeds(installation.cli(["release", "mailer"]));
    expect([await jobsOf("adopter"), existsSync(join(installation.folder, "pools/mailer"))]).toEqual([[], false]);
    await running("mailer", 3);

    await succeeds(adopt());
    await waitFor("the hand-over to begin", async () => (await groupOf()).Count < 3);
    await daemon.stop("SIGKILL");
    await succeeds(installation.cli(["release", "--all"]));
    await running("mailer", 3);
    expect(await groupOf()).toMatchObject({ Count: 3, Scaling: group.Scaling, Tasks: [{ ShutdownDelay: 0 }] });
    expect((await groupOf()).Scaling.Enabled).toBe(true);
    await journal.finish();
    journal.expectEachRanOnce();
  });

  /** A copy of an example that uses this test's services. */
  async function example(name: string) {
    const source = join(ROOT, "config", name);
    const paths = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((path) =>
      /\.(properties|yml|hcl)$/.test(path),
    );
    const textOf = (path: string) =>
      readFileSync(join(source, path), "utf8")
        .replace("http://guest:guest@127.0.0.1:15672", rabbitmq.url)
        .replace("amqp://guest:guest@127.0.0.1:5672", rabbitmq.amqpUrl);
    const files = Object.fromEntries(paths.map((path) => [path, textOf(path)]));
    files["poolwright.properties"] += `server.port=${await freePorts()}\nscaling.interval=500ms\n`;
    const options = { cwd: tempFolder(files), env: { NOMAD_ADDR: nomad.url, CHECKPOINT_DISABLE: "1" } };
    return {
      folder: options.cwd,
      poolwright: (line: string) => runCli(line.split(" "), options),
      nomad: (line: string) => execFileSync(NOMAD, line.split(" "), { ...options, stdio: "pipe" }),
    };
  }

  it("runs the example as a Nomad job, with a batch beside a RabbitMQ pool, and keeps its state through an update", async () => {
    const { folder, poolwright, nomad: nomadCli } = await example("nomad");
    await rabbitmq.publish("reports");
    await rabbitmq.publish("thumbnails", ["a", "b"]);
    await succeeds(poolwright("check"));
    nomadCli(`var put nomad/jobs/poolwright NOMAD_ADDR=${nomad.url}`);
    nomadCli(`job run -detach -var config=${folder}/poolwright.properties poolwright.nomad.hcl`);
    await waitFor("the daemon to lead", async () => (await poolwright("pause reports")).code === 0);
    const input = "--input poolwright.properties --package-size 8";
    await succeeds(poolwright(`batch submit --pool tariffs --name first ${input} --output out`));
    const read = (file: string) => readFileSync(join(folder, file), "utf8");
    expect(read("out")).toBe(read("poolwright.properties").toUpperCase());
    await waitFor(
      "the queue's tasks",
      async () => (await rabbitmq.api("GET", "queues/%2F/thumbnails")).message_stats.ack === 2,
    );

    nomadCli(`job run -detach -var config=${folder}/./poolwright.properties poolwright.nomad.hcl`);
    await running("poolwright", 1, ({ JobID, JobVersion }) => JobID === "poolwright" && JobVersion === 1);
    await waitFor("the batch to be known", async () => (await poolwright("batch status first")).code === 0);
    await waitFor(
      "the pause to be known",
      async () => JSON.parse((await poolwright("status --json")).stdout).pools[0].paused,
    );
    nomadCli("job stop -detach poolwright");
    await running("poolwright", 0, ({ JobID }) => JobID === "poolwright");
  });

  it("adopts the guide's example as the guide shows", async () => {
    const { poolwright, nomad: nomadCli } = await example("nomad-adopt");
    await rabbitmq.publish("letters", ["a", "b", "c", "d"]);
    nomadCli("job run -detach mailer.nomad.hcl");
    const guide = readFileSync(join(ROOT, "docs/guides/from-nomad-autoscaler.md"), "utf8");
    const stdout = /```yaml\n([\s\S]*?)```/.exec(guide)[1];
    expect(await poolwright("adopt mailer --queue letters --dry-run")).toMatchObject({ code: 0, stdout });
    await waitFor(
      "its workers to do a task",
      async () => (await rabbitmq.api("GET", "queues/%2F/letters")).message_stats.ack > 0,
    );
  });

  it("loses no task when a client dies, another is drained, and the server and the broker restart", async () => {
    const journal = openJournal();
    await rabbitmq.publish("scans", journal.tasks("scans", 1500));
    const pools = { scans: poolOf("scans", journal.folder, { max: 6 }) };
    const daemon = await startDaemon({ settings: settingsOf("faults"), pools });
    await running("faults.", 6);
    await journal.progresses("scans");
    const [killed, drained, spared] = nomad.nodeIds;
    const on = (node) => (allocation) => allocation.NodeID === node;
    const idsOn = async (node) => (await running("faults.", 2, on(node))).map(({ ID }) => ID).sort();
    const sparedBefore = await idsOn(spared);

    await nomad.clients[0].kill();
    await nomad.api("POST", `/v1/node/${drained}/drain`, { DrainSpec: { Deadline: 0 } });
    await running("faults.", 0, on(drained));
    await waitFor("the drain to end", async () => !(await nomad.api("GET", `/v1/node/${drained}`)).Drain);
    await nomad.api("POST", `/v1/node/${drained}/eligibility`, { Eligibility: "eligible" });
    await rabbitmq.halt();
    await waitFor("the figures to be unknown", async () => (await daemon.pool("scans")).ready === null);
    await rabbitmq.resume();
    await journal.progresses("scans");
    await waitFor(
      "the dead client's workers to be given up",
      async () => (await daemon.pool("scans")).workers.draining === 2,
    );
    const stranded = (await liveAllocations("faults.")).filter(on(killed)).map(({ ID }) => ID);

    await nomad.server.kill();
    await waitFor("the daemon to miss Nomad", async () =>
      (await daemon.status()).warnings.some((text) => /Nomad.*cannot be reached/.test(text)),
    );
    await nomad.startAgents();
    await running("faults.", 0, ({ ID }) => stranded.includes(ID));
    await running("faults.", 6);
    expect(await idsOn(spared)).toEqual(sparedBefore);

    await journal.finish();
    await shrinks("faults");
    journal.expectNoneLost();
    expect(daemon.logs().filter(({ event }) => ["worker-killed", "error-mode-began"].includes(event))).toEqual([]);
  });

  it("passes the lead on from a frozen daemon and from a killed one, with pills, error modes and controls", async () => {
    const journal = openJournal();
    await rabbitmq.publish("pages", journal.tasks("pages", 600));
    await rabbitmq.publish("broken", ["never done"]);
    const pools = {
      pages: poolOf("pages", journal.folder, { max: 3 }),
      broken: poolOf("broken", "", { command: ["/bin/false"] }),
    };
    const first = await startDaemon({ settings: settingsOf("pair"), pools });
    await waitFor("error mode", async () => (await first.pool("broken")).errorMode);
    const second = await startDaemon({ settings: settingsOf("pair"), pools });
    const finishTasks = journal.hold("pages");
    await waitFor(
      "three tasks to be held",
      () => journal.entries("begun").length - journal.entries("done").length === 3,
    );
    await succeeds(first.cli(["pause", "broken"]));
    const leads = (daemon, draining: number, pinned: number) =>
      waitFor("the daemon to lead with the state intact", async () => {
        const { role, pools } = await daemon.status();
        expect(role).toBe("leader");
        expect(pools.find(({ name }) => name === "pages")).toMatchObject({
          workers: { draining },
          pin: { workers: pinned },
        });
        expect(pools.find(({ name }) => name === "broken")).toMatchObject({
          paused: true,
          errorMode: { cause: expect.stringContaining("Exit Code: 1") },
        });
        return true;
      });
    await succeeds(first.cli(["pin", "pages", "2", "--until", "1h"]));
    await leads(first, 1, 2);
    expect((await second.status()).role).toBe("standby");

    first.child.kill("SIGSTOP");
    onTestFinished(() => void first.child.kill("SIGCONT"));
    await leads(second, 1, 2);
    await succeeds(second.cli(["pin", "pages", "1", "--until", "1h"]));
    await leads(second, 2, 1);
    // With the pin that it remembers and no `max`, it would start a worker.
    first.writePool("pages", poolOf("pages", journal.folder));
    const jobs = await jobsOf("pair");
    first.child.kill("SIGCONT");
    await waitFor("the woken daemon to stand by", async () => (await first.status()).role === "standby");
    await second.stop("SIGKILL");
    await leads(first, 2, 1);
    expect(await jobsOf("pair")).toEqual(jobs);

    finishTasks();
    await succeeds(first.cli(["unpin", "pages"]));
    await journal.finish();
    await shrinks("pair");
    journal.expectEachRanOnce();
  });
});
