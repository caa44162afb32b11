import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { MarathonCluster } from "../../../src/clusters/marathon/cluster.js";
import { ForeignLoad, MAX_LAG_MS } from "../../../src/clusters/marathon/foreign-load.js";
import { PoolsFolder } from "../../../src/config/pools/pools-folder.js";
import { loadSettings } from "../../../src/config/settings/settings.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import { ROOT } from "../../support/files.js";
import { startFakeMarathon } from "../../support/marathon/fake.js";
import { waitFor } from "../../support/wait.js";

const shape = { cpu: 1, memoryMb: 256, gpu: 0 };
const agent = (hostname, fields = {}) => ({ hostname, cpus: 4, mem: 4096, ...fields });

async function setUp(fakeOptions = {}, options = {}) {
  const fake = await startFakeMarathon({ agents: [agent("a")], manual: true, ...fakeOptions });
  const open = (more = {}) => {
    const cluster = new MarathonCluster({
      url: fake.url,
      mesosUrls: [fake.mesosUrl],
      owner: "pw",
      ...options,
      ...more,
    });
    onTestFinished(() => cluster.close());
    return cluster;
  };
  const cluster = open();
  const start = (id, fields = {}, node = "a") => {
    const pool = poolSpec("ocr", { shape, ...fields });
    return cluster.start({ id, pool, node, shape: pool.shape, revision: "1", env: { LANGUAGE: "de" } });
  };
  const run = async (id, fields = {}) => {
    await start(id, fields);
    fake.world.step();
    fake.world.step();
  };
  const workers = async () => (await cluster.read([])).workers;
  const phases = async () => (await workers()).map(({ phase }) => phase);
  const noTasks = () => waitFor("the tasks to end", () => fake.world.tasks.size === 0);
  return { ...fake, open, cluster, start, run, workers, phases, noTasks };
}

describe("a worker on Marathon", () => {
  it("is one pinned app, which takes no port and is told to fetch its pill", async () => {
    const { start, world } = await setUp();
    await start("w", { image: "ocr:1", artifact: "https://example.org/ocr.jar", shape: { ...shape, gpu: 1 } });
    expect(world.apps.get("/pw/w").definition).toMatchObject({
      cmd: "exec 'sleep' '600'",
      gpus: 1,
      container: { type: "MESOS", docker: { image: "ocr:1" } },
      fetch: [{ uri: "https://example.org/ocr.jar" }],
      constraints: [["hostname", "CLUSTER", "a"]],
      portDefinitions: [],
      env: { LANGUAGE: "de", POOLWRIGHT_PILL: "fetch" },
    });
  });

  it("runs its command in place of the image's ENTRYPOINT, word for word, unless it keeps that", async () => {
    const { start, run, noTasks, world } = await setUp();
    await run("mesos", { image: "i", driver: "mesos", command: ["sh", "-c", 'echo "$0" >&2', "it's $HOME; `x`"] });
    await noTasks();
    await waitFor("its output", () => world.errors);
    expect(world.errors).toBe("it's $HOME; `x`\n");
    await start("docker", { image: "i" });
    await start("kept", { image: "i", clusterOptions: { keepEntrypoint: true } });
    const programOf = (id) => ["args", "container"].map((key) => world.apps.get(`/pw/${id}`).definition[key]);
    expect([programOf("docker"), programOf("kept")]).toEqual([
      [["600"], { type: "DOCKER", docker: { image: "i", parameters: [{ key: "entrypoint", value: "sleep" }] } }],
      [["sleep", "600"], { type: "DOCKER", docker: { image: "i" } }],
    ]);
  });

  it("names keepEntrypoint when its command turns out to be no program", async () => {
    const { cluster, run, noTasks } = await setUp();
    const fields = { image: "i", driver: "mesos", command: ["consume-letters"] };
    await run("w", fields);
    await noTasks();
    const { workers } = await cluster.read([poolSpec("ocr", { shape, ...fields })]);
    expect(workers).toMatchObject([{ phase: "failed", detail: expect.stringContaining("keepEntrypoint: true") }]);
  });

  it("is waiting, starting, running, and after a kill stopping until its room is free", async () => {
    const { cluster, start, phases, noTasks, world } = await setUp();
    await start("w");
    for (const phase of ["waiting", "starting", "running"]) {
      expect(await phases()).toEqual([phase]);
      world.step();
    }
    await cluster.kill("w");
    expect(await phases()).toEqual(["stopping"]);
    await noTasks();
    world.step();
    expect(await phases()).toEqual([]);
  });

  it("waits on a full agent, and is dropped in spite of its lock", async () => {
    const { cluster, run, workers, world } = await setUp();
    await run("w", { shape: { ...shape, cpu: 5 } });
    expect(await workers()).toMatchObject([{ phase: "waiting", detail: expect.stringMatching(/no fitting offer/) }]);
    await cluster.kill("w");
    expect([world.apps.size, await workers()]).toEqual([0, []]);
  });

  it.each([
    ["true", "exited"],
    ["false", "failed"],
  ])("that runs %s is %s, but running if a failover has restarted it", async (program, phase) => {
    const { run, phases, noTasks, world } = await setUp();
    await run("w", { command: [program] });
    await noTasks();
    world.step();
    expect(await phases()).toEqual([phase]);
    world.apps.get("/pw/w").definition.args = ["sleep", "600"];
    world.failOver();
    world.step();
    world.step();
    expect(await phases()).toEqual(["running"]);
  });

  it("is lost with its agent, whether it ran or waited", async () => {
    const { cluster, run, start, phases, world } = await setUp();
    await run("ran");
    await start("waited");
    world.loseAgent("a");
    expect(await phases()).toEqual(["lost", "lost"]);
    await cluster.remove("ran");
    expect(await phases()).toEqual(["lost"]);
  });

  it("is never confused with an app that has only our label, or only our place", async () => {
    const { cluster, start, workers, call, world } = await setUp();
    call("POST", "/v2/apps", { id: "/pw/theirs", cmd: "true" });
    call("POST", "/v2/apps", { id: "/copy/pw/theirs", cmd: "true", labels: { POOLWRIGHT_OWNER: "pw" } });
    await start("theirs-2");
    await cluster.kill("theirs");
    await expect(start("theirs")).rejects.toThrow(/409/);
    expect([world.apps.size, await workers()]).toMatchObject([3, [{ id: "theirs-2" }]]);
  });
});

describe("Marathon's faults", () => {
  it.each([undefined, [503]])("a write that was applied but answered with %j happens once", async (answer) => {
    const { cluster, start, faults, world } = await setUp();
    faults.push({ request: "POST", answer, applied: true }, { request: "DELETE", answer, applied: true });
    await start("w");
    expect(world.apps.size).toBe(1);
    await cluster.read([]);
    await expect(cluster.kill("w")).rejects.toThrow(/Marathon at/);
    await cluster.kill("w");
    expect(world.apps.size).toBe(0);
  });

  it("a start that was not applied is rejected", async () => {
    const { start, faults } = await setUp();
    faults.push({ request: "POST", answer: [502] });
    await expect(start("w")).rejects.toThrow(/502/);
  });

  it("no part of the state is given when any reply is missing or nonsense", async () => {
    const { cluster, faults } = await setUp();
    for (const path of ["/v2/apps", "/v2/queue", "/v2/deployments", "/master/slaves"]) {
      for (const answer of [undefined, [502], [503], [200, {}], [200, "<html>"], [200, null]]) {
        faults.push({ request: `GET ${path}`, answer });
        await expect(cluster.read([])).rejects.toThrow(/^(Marathon|Mesos) at http/);
      }
    }
  });

  it("many workers are deleted at once without reaching the limit on deployments", async () => {
    const { cluster, start, phases, world } = await setUp({ manual: false, maxDeployments: 3 }, { maxDeployments: 4 });
    const ids = ["w1", "w2", "w3", "w4", "w5", "w6"];
    for (const id of ids) {
      await start(id, { shape: { ...shape, cpu: 0.1 } });
      await waitFor(`${id} to run`, () => world.deployments.length === 0);
    }
    expect(await phases()).toHaveLength(6);
    await Promise.all(ids.map((id) => cluster.kill(id)));
    expect(world.apps.size).toBe(0);
  });

  it("open deployments limit starts, and Marathon's own limit is explained", async () => {
    const { cluster, start, call } = await setUp({ maxDeployments: 3 }, { maxDeployments: 2 });
    call("POST", "/v2/apps", { id: "/theirs", cmd: "true" });
    expect((await cluster.read([])).startLimit).toBe(1);
    await Promise.all([start("w1"), start("w2")]);
    expect((await cluster.read([])).startLimit).toBe(0);
    expect(await cluster.check([])).toMatchObject([{ message: expect.stringMatching(/has 3 open deployments/) }]);
    await expect(start("w3")).rejects.toThrow(/403.*too many deployments/);
  });
});

describe("Mesos", () => {
  it("gives nodes with labels, and counts reserved and used room as taken, but not offered room", async () => {
    const agents = [
      agent("a", { attributes: { disk: "ssd", rack: 7 }, reserved: { cpus: 1, mem: 1024 } }),
      agent("a", { active: false, cpus: 9 }),
      agent("inactive", { active: false }),
      agent("deactivated", { deactivated: true }),
      agent("draining", { draining: true }),
    ];
    const { cluster, run, call, requests } = await setUp({ agents });
    call("POST", "/v2/apps", { id: "/theirs", cmd: "exec sleep 600", cpus: 0.3, mem: 100 });
    await run("w");
    requests.length = 0;
    expect((await cluster.read([])).nodes).toMatchObject([
      { id: "a", eligible: true, labels: { disk: "ssd", rack: "7" }, foreign: { cpu: 1.3, memoryMb: 1124 } },
      { id: "inactive", eligible: false, draining: false },
      { id: "deactivated", eligible: false, draining: false },
      { id: "draining", eligible: false, draining: true },
    ]);
    expect(requests.filter((request) => !request.includes("maintenance"))).toHaveLength(4);
  });

  it("may lag without our workers looking like other jobs, and other jobs still show", () => {
    const load = new ForeignLoad();
    const cpus = (cpu) => ({ cpu, memoryMb: 0, gpu: 0 });
    const foreign = (nowMs, usedInMesos, ...phases) => {
      const agents = [{ hostname: "a", total: cpus(8), unreserved: cpus(8), free: cpus(8 - usedInMesos) }];
      const workers = phases.map((phase, n) => ({ id: `w${n}`, node: "a", shape: cpus(2), phase }));
      return load.update(agents, workers, nowMs).get("a").cpu;
    };
    expect(foreign(0, 1)).toBe(1);
    expect(foreign(1, 1, "running", "starting")).toBe(1);
    expect(foreign(2, 5, "running", "running")).toBe(1);
    expect(foreign(3, 5, "failed")).toBe(1);
    expect(foreign(4, 7)).toBe(3);
    expect(foreign(4 + MAX_LAG_MS, 7, "waiting")).toBe(7);
    expect(foreign(5 + MAX_LAG_MS, 0, "waiting")).toBe(0);
  });

  it("is followed to its leader, which is then asked first, but only among the configured masters", async () => {
    const { open, followerUrl, mesosUrl, requests } = await setUp();
    const asked = () => requests.splice(0).filter((request) => request.includes("/master/slaves")).length;
    const cluster = open({ mesosUrls: [followerUrl, followerUrl, mesosUrl] });
    await cluster.read([]);
    expect(asked()).toBe(2);
    await cluster.read([]);
    expect(asked()).toBe(1);
    const read = open({ mesosUrls: [followerUrl] }).read([]);
    await expect(read).rejects.toThrow(`the leader is ${mesosUrl}; add it to cluster.mesos-url`);
    expect(asked()).toBe(1);
  });
});

describe("an agent that Mesos lists as active", () => {
  it("is full when we may not view the roles that use it", async () => {
    const { cluster, call, world } = await setUp({ agents: [agent("a", { hidesUse: true })] });
    call("POST", "/v2/apps", { id: "/theirs", cmd: "true", cpus: 4, mem: 1024 });
    world.step();
    expect((await cluster.read([])).nodes[0].foreign).toEqual({ cpu: 4, memoryMb: 1024, gpu: 0 });
  });

  it("takes no worker in a remote region, or around its maintenance", async () => {
    const hosts = ["now", "later", "over"];
    const agents = [...hosts.map((host) => agent(host, { region: "home" })), agent("far", { region: "cloud" })];
    const { cluster, faults } = await setUp({ agents });
    const hours = (count) => ({ nanoseconds: count * 3600e9 });
    const windows = [0, 2, -2].map((inHours, index) => ({
      machine_ids: [{ hostname: hosts[index] }],
      unavailability: { start: hours(Date.now() / 3600e3 + inHours), duration: hours(1) },
    }));
    faults.push(
      { request: "GET /master/maintenance/schedule", answer: [200, { windows }] },
      { request: "GET /master/state", answer: [200, { domain: { fault_domain: { region: { name: "home" } } } }] },
    );
    expect((await cluster.read([])).nodes.map(({ eligible }) => eligible)).toEqual([false, true, true, false]);
    expect((await cluster.check([])).map(({ message }) => message)).toEqual([
      "agent now is scheduled for maintenance, so it gets no workers",
      "agent far is in the remote region cloud, so it gets no workers",
    ]);
  });

  it("is kept for GPU workers while it has a free GPU, once Marathon has declined it for that", async () => {
    const { cluster, faults } = await setUp({ agents: [agent("a"), agent("g", { gpus: 1 })] });
    const pools = [poolSpec("plain"), poolSpec("training", { shape: { ...shape, gpu: 1 } })];
    const facts = async () => Object.fromEntries((await cluster.read(pools)).pools);
    expect(await facts()).toEqual({});
    const processedOffersSummary = { rejectSummaryLastOffers: [{ reason: "DeclinedScarceResources", declined: 1 }] };
    faults.push({ request: "GET /v2/queue", answer: [200, { queue: [{ processedOffersSummary }] }] });
    expect([await facts(), await facts()]).toEqual(Array(2).fill({ plain: { allowedNodes: ["a"] } }));
  });
});

describe("authentication", () => {
  it("is Basic, with each service's own password, which no message shows", async () => {
    const basic = (pair) => `Basic ${Buffer.from(pair).toString("base64")}`;
    const authorization = { marathon: basic("m:p@ss/1"), mesos: basic("s:hunter2") };
    const { open, url, mesosUrl, followerUrl } = await setUp({ authorization });
    const as = (pair, address) => address.replace("//", `//${pair}@`);
    const mesosUrls = [followerUrl, mesosUrl].map((address) => as("s:hunter2", address));
    expect(await open({ url: as("m:p%40ss%2F1", url), mesosUrls }).check([])).toEqual([]);
    const problems = await open({ url: as("m:hunter2", url), mesosUrls: [as("x:hunter2", mesosUrl)] }).check([]);
    expect(problems).toEqual([
      { severity: "error", message: expect.stringMatching(/^Marathon at .* refused our credentials.* cluster.url/) },
      { severity: "error", message: expect.stringMatching(/^Mesos at .* refused our credentials.* cluster.mesos-url/) },
    ]);
    expect(JSON.stringify(problems)).not.toContain("hunter2");
  });

  it("is a token under DC/OS", async () => {
    const authorization = { marathon: "token=jwt", mesos: "token=jwt" };
    const { run, phases, open } = await setUp({ authorization, dcos: true }, { token: "jwt" });
    await run("w");
    expect(await phases()).toEqual(["running"]);
    await expect(open({ token: "expired" }).read([])).rejects.toThrow(/refused our credentials/);
  });
});

describe("check", () => {
  const supervised = (...command) => ({ command: ["poolwright", "supervise", "--", ...command] });

  it.each([
    [{ command: ["celery", "worker"] }, "warning", /begin its command with poolwright supervise --/],
    [supervised("bash", "-lc", "cd /srv; celery worker"), "warning", /put exec before/],
    [{ template: { job: "ocr" } }, "error", /cannot be a template/],
    [{ driver: "raw_exec" }, "error", /no driver raw_exec/],
    [{ driver: "docker" }, "error", /needs an image/],
    [{ driver: "docker", image: "ocr", shape: { ...shape, gpu: 1 } }, "error", /only the mesos driver/],
    [{ shape: { ...shape, gpu: 0.5 } }, "error", /whole gpus/],
  ])("names what is wrong with %j", async (fields, severity, message) => {
    const { cluster, requests } = await setUp();
    const pools = [poolSpec("ocr", fields), poolSpec("sound", supervised("celery", "worker"))];
    expect(await cluster.check(pools)).toEqual([{ severity, message: expect.stringMatching(message) }]);
    expect([...(await cluster.read(pools)).pools.keys()]).toEqual(severity === "error" ? ["ocr"] : []);
    expect(requests.filter((request) => !request.startsWith("GET"))).toEqual([]);
  });

  it("says that an app has the id of our group, as a start that fails does", async () => {
    const { cluster, start, call, faults } = await setUp();
    call("POST", "/v2/apps", { id: "/pw", cmd: "poolwright run" });
    const message = /their group, \/pw, is the id of an app: rename that app, or set cluster.owner/;
    expect(await cluster.check([])).toEqual([{ severity: "error", message: expect.stringMatching(message) }]);
    faults.push({ request: "POST /v2/apps", answer: [422, { message: "Object is not valid" }] });
    await expect(start("w")).rejects.toThrow(message);
  });

  it("warns of a drain, of having no agent, and of pills that workers cannot reach", async () => {
    const { cluster } = await setUp(
      { agents: [agent("a", { draining: true })] },
      { advertiseUrls: ["http://127.0.0.1:1"] },
    );
    expect((await cluster.check([])).map(({ message }) => message)).toEqual([
      expect.stringMatching(/no active agent/),
      expect.stringMatching(/agent a is draining/),
      expect.stringMatching(/cannot fetch their pills/),
    ]);
  });
});

it("the example in config/marathon has no problem", async () => {
  const settings = loadSettings({ file: join(ROOT, "config/marathon/poolwright.properties") });
  const pools = (await new PoolsFolder(settings).read(0)).map(({ spec }) => spec);
  expect(settings).toMatchObject({ warnings: [], scaler: { intervalMs: 5000, supervisor: "smart" } });
  expect(pools).toMatchObject([{ name: "checksum" }, { name: "compress" }]);
  expect(await (await setUp()).cluster.check(pools)).toEqual([]);
});
