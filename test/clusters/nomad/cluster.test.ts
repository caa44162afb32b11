import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { clusterContract, realWorkers } from "../../contracts/cluster.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import { tempFolder } from "../../support/files.js";
import { NOMAD, NOMAD_NODE, serviceJob, startNomad, type TestNomad } from "../../support/nomad.js";
import { waitFor } from "../../support/wait.js";
import { launch, messagesOf, openCluster, POLICY, templatePool, tokenWith, workerIn } from "./support.js";

describe.skipIf(!NOMAD)("on real Nomad", () => {
  let nomad: TestNomad;
  let token: string;
  beforeAll(async () => {
    nomad = await startNomad({ acl: true });
    token = await tokenWith(nomad, POLICY);
    await nomad.api("POST", "/v1/namespace/other", { Name: "other" });
    await nomad.api("POST", `/v1/client/metadata?node_id=${nomad.nodeIds[1]}`, { Meta: { disk: "ssd", rack: "12" } });
    await waitFor("the meta", async () => (await nomad.api("GET", `/v1/node/${nomad.nodeIds[1]}`)).Meta.disk);
  });
  afterAll(() => nomad?.stop());

  const open = (options = {}) => {
    onTestFinished(() => nomad.clear());
    return openCluster({ url: nomad.url, token }, options);
  };
  const register = (job) => nomad.api("POST", "/v1/jobs", { Job: job });
  const SLEEP = ["/bin/sleep", "600"];

  clusterContract("Nomad", { signals: true, shared: true }, () => ({
    cluster: open(),
    ...realWorkers(),
    reopen: open,
    stranger: () => open({ owner: "poolwright.2" }),
  }));

  it("shows nodes with their labels, and other namespaces' jobs as foreign", async () => {
    const cluster = open();
    const Constraints = [{ LTarget: `\${meta.disk}`, Operand: "=", RTarget: "ssd" }];
    await register(serviceJob("web", SLEEP, { job: { Namespace: "other", Constraints } }));
    const node = await waitFor("the job", async () => (await cluster.read([])).nodes.find((n) => n.foreign.cpu > 0));
    expect(node).toEqual({
      id: nomad.nodeIds[1],
      name: "client-2",
      capacity: NOMAD_NODE,
      foreign: { cpu: 1, memoryMb: 256, gpu: 0 },
      labels: { datacenter: "dc1", node_pool: "default", disk: "ssd", rack: "12" },
      eligible: true,
      draining: false,
    });
  });

  it("passes arguments, variables and the pool's name on as they are written", async () => {
    const cluster = open();
    const file = join(tempFolder(), "seen.json");
    const texts = ["$ {NOMAD_JOB_ID}", "$$ {meta.disk}", "$ {a b", "%{if}", "%%{x}$", 'a\\n"b\nc', "$% {", ""].map(
      (text) => text.replace(" {", "{"),
    );
    const script = "fs.writeFileSync(process.argv[1], JSON.stringify([process.argv.slice(2), process.env]))";
    const pool = poolSpec(texts[0], { command: [process.execPath, "-e", script, file, ...texts] });
    const env = Object.fromEntries(texts.map((text, index) => [`TEXT_${index}`, text]));
    await launch(cluster, pool, "w1", env);
    expect(await workerIn(cluster, "w1", "exited")).toMatchObject({ pool: texts[0] });
    expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject([texts, env]);
  });

  it("delivers a pill once, and shows it to a restarted daemon", async () => {
    const cluster = open();
    const workers = realWorkers();
    await launch(cluster, workers.pool("busy"), "w1");
    await waitFor("the worker", () => workers.isUp("w1"));
    await workerIn(cluster, "w1", "running");
    const beforeMs = Date.now();
    await cluster.pill("w1");
    const next = open();
    const pilledAtMs = await waitFor("the pill's record", async () => (await next.read([])).workers[0].pilledAtMs);
    expect(pilledAtMs).toBeGreaterThanOrEqual(beforeMs);
    await next.pill("w1");
    await next.remove("w1");
    await workerIn(next, "w1", "stopping");
    const events = await waitFor("the stop", async () => {
      const types = (await nomad.api("GET", "/v1/allocations"))[0].TaskStates.worker.Events.map(({ Type }) => Type);
      return types.includes("Killing") && types;
    });
    expect(events.filter((type) => type === "Signaling")).toHaveLength(1);
  });

  it("says why a worker waits, and why one failed", async () => {
    const cluster = open();
    await launch(cluster, poolSpec("huge", { shape: { cpu: 1, memoryMb: 99_999, gpu: 0 } }), "w1");
    await launch(cluster, poolSpec("typo", { command: ["/no/such/program"] }), "w2");
    const { detail } = await waitFor("a cause", async () =>
      (await cluster.read([])).workers.find(
        (worker) => worker.phase === "waiting" && worker.id === "w1" && worker.detail,
      ),
    );
    expect(detail).toBe("Nomad cannot place it: not enough memory");
    await cluster.pill("w1");
    await workerIn(cluster, "w1", "exited");
    await waitFor("the cause", async () =>
      (await workerIn(cluster, "w2", "failed")).detail.includes("/no/such/program"),
    );
  });

  it("lists a worker as lost with its node, and starts none when the node returns", async () => {
    const cluster = open();
    const node = await launch(cluster, poolSpec("ocr"), "w1");
    await workerIn(cluster, "w1", "running");
    await nomad.clients[nomad.nodeIds.indexOf(node)].kill();
    await nomad.api("POST", `/v1/node/${node}/purge`);
    await workerIn(cluster, "w1", "lost");
    expect((await cluster.read([])).nodes).toHaveLength(1);
    await cluster.remove("w1");
    await nomad.startAgents();
    expect((await cluster.read([])).workers).toEqual([]);
  });

  it("keeps installations of one owner in two namespaces apart", async () => {
    const cluster = open();
    await launch(cluster, poolSpec("ocr"), "w1");
    await workerIn(cluster, "w1", "running");
    const neighbour = openCluster({ url: nomad.url, token: nomad.token, namespace: "other" });
    expect((await neighbour.read([])).workers).toEqual([]);
    await neighbour.kill("w1");
    expect((await nomad.api("GET", "/v1/job/poolwright.w1")).Stop).toBe(false);
  });

  it("clones a template with its sidecars, on the nodes that it allows", async () => {
    const cluster = open();
    const workers = realWorkers();
    const gate = join(tempFolder(), "gate");
    const job = serviceJob("ocr/v2-ü", [...workers.pool("idle").command], {
      job: { Constraints: [{ LTarget: `\${meta.rack}`, Operand: ">", RTarget: "9" }], Datacenters: ["dc*"] },
      group: { Count: 0, Scaling: { Min: 0, Max: 9 }, Update: { Canary: 1 } },
    });
    const helper = (Name, command, task) => serviceJob("", command, { task: { Name, ...task } }).TaskGroups[0].Tasks[0];
    job.TaskGroups[0].Tasks.push(
      helper("proxy", SLEEP, { Lifecycle: { Hook: "prestart", Sidecar: true }, Resources: { CPU: 200, MemoryMB: 64 } }),
      helper("fetch", ["/bin/sh", "-c", `until [ -e ${gate} ]; do sleep 0.1; done`], {
        Lifecycle: { Hook: "prestart" },
        Resources: { CPU: 100, MemoryMB: 1024 },
      }),
    );
    await register(job);
    const pool = templatePool({ job: job.ID });
    const factsOf = async () => (await cluster.read([pool])).pools.get(pool.name);
    const facts = await factsOf();
    const shape = { cpu: 1.2, memoryMb: 1088, gpu: 0 };
    expect(facts).toEqual({ shape, allowedNodes: [nomad.nodeIds[1]], priority: 50, revision: expect.any(String) });
    expect(await cluster.check([pool])).toEqual([]);

    await launch(cluster, pool, "w1");
    await waitFor(
      "the prestart task",
      async () => (await nomad.api("GET", "/v1/allocations"))[0].ClientStatus === "running",
    );
    expect((await cluster.read([])).workers).toMatchObject([{ phase: "starting", shape }]);
    await expect(cluster.pill("w1")).rejects.toThrow();
    writeFileSync(gate, "");
    await waitFor("the worker", () => workers.isUp("w1"));
    await workerIn(cluster, "w1", "running");
    await cluster.pill("w1");
    await workerIn(cluster, "w1", "exited");

    job.TaskGroups[0].Scaling.Max = 20;
    await register(job);
    expect(await factsOf()).toEqual(facts);
    job.TaskGroups[0].Tasks[0].Env = { LANGUAGE: "de" };
    await register(job);
    expect(await factsOf()).not.toEqual(facts);
  });

  it("lets an adopted job's allocations drain one at a time, past their kill timeout, without a restart", async () => {
    const cluster = open();
    const folder = tempFolder();
    const script = `cd ${folder}; echo >> started-$NOMAD_ALLOC_INDEX; trap 'touch pilled-$NOMAD_ALLOC_INDEX' TERM
      until [ -e pilled-$NOMAD_ALLOC_INDEX -a -e finish ]; do sleep 0.1; done; touch finished-$NOMAD_ALLOC_INDEX`;
    const group = { Count: 3, RestartPolicy: { Delay: 0 }, Scaling: { Min: 2, Max: 5 } };
    const command = ["/bin/sh", "-c", script];
    await register(serviceJob("old", command, { group, task: { KillTimeout: 1e6 } }));
    const pools = [templatePool({ job: "old", adoptedCount: 3 })];
    const has = (name) => existsSync(join(folder, name));
    const read = () => cluster.read(pools);
    await waitFor(
      "the job",
      async () =>
        [0, 1, 2].every((index) => has(`started-${index}`)) &&
        (await read()).workers.every(({ phase }) => phase === "running"),
    );
    const before = await read();
    expect(before.nodes.map(({ foreign }) => foreign.cpu)).toEqual([0, 0]);
    expect(before.workers.map(({ fixed }) => fixed).sort()).toEqual([false, true, true]);

    for (const index of [2, 1]) {
      const { id } = (await read()).workers.find(({ fixed, pilledAtMs }) => !fixed && !pilledAtMs);
      await cluster.pill(id);
      await cluster.pill(id);
      await waitFor(
        "the pill",
        async () => has(`pilled-${index}`) && (await read()).workers.find((w) => w.id === id).pilledAtMs,
      );
    }
    expect((await read()).workers.map(({ phase }) => phase)).toEqual(["running", "running", "running"]);
    expect((await read()).pools).toEqual(before.pools);
    writeFileSync(join(folder, "finish"), "");
    await waitFor("two to end", async () => (await read()).workers.length === 1);
    expect([0, 1, 2].map((index) => has(`finished-${index}`))).toEqual([false, true, true]);

    await cluster.kill((await read()).workers[0].id);
    await waitFor("the last to end", async () => (await read()).workers.length === 0);
    expect([0, 1, 2].map((index) => readFileSync(join(folder, `started-${index}`), "utf8"))).toEqual([
      "\n",
      "\n",
      "\n",
    ]);
    expect((await nomad.api("GET", "/v1/job/old")).TaskGroups).toMatchObject([
      { Count: 0, Scaling: { Min: 0, Enabled: false }, Tasks: [{ ShutdownDelay: 0 }] },
    ]);
  });

  describe("beside other jobs", () => {
    const LARGE = { Resources: { CPU: 1000, MemoryMB: 10_000 } };
    const blockedIn = async (cluster) => (await cluster.read([])).blocked;
    async function fillNodes(cluster, fields = {}) {
      const pool = poolSpec("ocr", { command: SLEEP, shape: { cpu: 1, memoryMb: 10_000, gpu: 0 }, ...fields });
      for (const [index, node] of nomad.nodeIds.entries()) {
        await cluster.start({ id: `w${index}`, pool, node, shape: pool.shape, revision: "r1", env: {}, index });
        await workerIn(cluster, `w${index}`, "running");
      }
      return pool;
    }

    it("tells a system job's room, which every node has, from other jobs'", async () => {
      const cluster = open();
      await register(serviceJob("agent", SLEEP, { job: { Type: "system" } }));
      await register(serviceJob("web", SLEEP));
      const jobsByNode = async () =>
        (await cluster.read([])).nodes.map(({ foreign, overhead }) => foreign.cpu / overhead?.cpu).sort();
      await expect.poll(jobsByNode, { timeout: 30_000 }).toEqual([1, 2]);
    });

    it("lists the jobs that wait for room, with what they need and where, until they are placed", async () => {
      const cluster = open();
      await launch(cluster, await fillNodes(cluster), "own-and-waiting");
      const on = (disk) => [{ LTarget: `\${meta.disk}`, Operand: "=", RTarget: disk }];
      const distinct = [{ Operand: "distinct_hosts", RTarget: "true" }];
      const web = { Namespace: "other", Priority: 90, Constraints: distinct };
      await register(serviceJob("nowhere", SLEEP, { job: { Constraints: on("tape") } }));
      await register(serviceJob("web", SLEEP, { job: web, group: { Count: 2 }, task: LARGE }));
      await register(
        serviceJob("etl", SLEEP, { job: { Type: "batch", Priority: 20, Constraints: on("ssd") }, task: LARGE }),
      );
      await register(serviceJob("agent", SLEEP, { job: { Type: "system" }, task: LARGE }));
      const shape = { cpu: 1, memoryMb: 10_000, gpu: 0 };
      await expect
        .poll(() => blockedIn(cluster), { timeout: 30_000 })
        .toEqual([
          { name: "other/web", shape, count: 2, maxPerNode: 1, priority: 90, isService: true },
          { name: "default/agent", shape, count: 2, maxPerNode: 1, priority: 50, isService: true },
          { name: "default/etl", shape, count: 1, allowedNodes: [nomad.nodeIds[1]], priority: 20, isService: false },
        ]);

      for (const job of ["agent", "etl"]) await nomad.api("DELETE", `/v1/job/${job}`);
      await cluster.kill("own-and-waiting");
      await cluster.kill("w0");
      await expect
        .poll(() => blockedIn(cluster), { timeout: 30_000 })
        .toMatchObject([{ name: "other/web", count: 1, allowedNodes: [nomad.nodeIds[1]] }]);
      await cluster.kill("w1");
      await expect.poll(() => blockedIn(cluster), { timeout: 30_000 }).toEqual([]);
    });

    it("lists a job that lacked a node at Nomad's first try, and now lacks room", async () => {
      const cluster = open();
      await fillNodes(cluster);
      const eligibility = (node, Eligibility) => nomad.api("POST", `/v1/node/${node}/eligibility`, { Eligibility });
      for (const node of nomad.nodeIds) await eligibility(node, "ineligible");
      await register(serviceJob("web", SLEEP, { task: LARGE }));
      await waitFor("the first try", async () => (await nomad.api("GET", "/v1/evaluations?status=blocked")).length);
      const before = await blockedIn(cluster);
      for (const node of nomad.nodeIds) await eligibility(node, "eligible");
      expect([before, await blockedIn(cluster)]).toMatchObject([[], [{ name: "default/web", count: 1 }]]);
    });

    it("gives workers their pool's priority, and reports one that is preempted as such", async () => {
      const cluster = open();
      const pool = await fillNodes(cluster, { priority: 20 });
      expect((await nomad.api("GET", "/v1/job/poolwright.w0")).Priority).toBe(20);
      const Constraints = [{ LTarget: `\${node.unique.id}`, Operand: "=", RTarget: nomad.nodeIds[1] }];
      await register(serviceJob("agent", SLEEP, { job: { Type: "system", Constraints }, task: LARGE }));
      expect(await workerIn(cluster, "w1", "lost")).toMatchObject({
        index: 1,
        preempted: true,
        detail: 'Nomad preempted it for the job "agent"',
      });
      expect(await messagesOf(cluster.check([{ ...pool, priority: 500 }]))).toEqual([
        expect.stringMatching(/^error: .*priority must be between/),
      ]);
    });

    it("keeps to a template's distinct_hosts and static ports", async () => {
      const cluster = open();
      const Networks = [{ ReservedPorts: [{ Label: "http", Value: 8123 }] }];
      const Constraints = [{ Operand: "distinct_hosts", RTarget: "true" }];
      await register(serviceJob("apart", SLEEP, { group: { Count: 0, Constraints } }));
      for (const job of ["port", "rival"]) await register(serviceJob(job, SLEEP, { group: { Count: 0, Networks } }));
      const pools = ["apart", "port", "rival"].map((job) => templatePool({ job }));
      const node = await launch(cluster, pools[1], "w1");
      await workerIn(cluster, "w1", "running");
      const facts = [...(await cluster.read(pools)).pools.values()];
      expect(facts.map(({ maxPerNode, allowedNodes }) => [maxPerNode, allowedNodes])).toEqual([
        [1, undefined],
        [1, undefined],
        [1, nomad.nodeIds.filter((id) => id !== node)],
      ]);
      expect(await cluster.check(pools)).toEqual([]);
    });
  });

  describe("check", () => {
    it("names what a template has that the planner cannot honour, or that ends a worker early", async () => {
      const job = serviceJob("risky", ["/bin/sh", "-c", "cd /srv && ./work"], {
        job: { Constraints: [{ Operand: "distinct_property", LTarget: `\${node.datacenter}`, RTarget: "1" }] },
        group: { Count: 0, EphemeralDisk: { SizeMB: 900 } },
        task: {
          KillSignal: "SIGQUIT",
          Templates: [{ DestPath: "secrets/env", EmbeddedTmpl: '{{ with nomadVar "nomad/jobs/risky" }}{{ end }}' }],
        },
      });
      await register(job);
      const pools = [templatePool({ job: "risky" }), templatePool({ job: "risky", task: "wrok" }, { name: "typo" })];
      expect(await messagesOf(open().check([...pools, templatePool({ job: "gone" })]))).toEqual(
        [
          /^warning: pool risky: .*ephemeral disk of 900 MB/,
          /^warning: .*distinct_property/,
          /^warning: .*reads Nomad variables; access that is granted to the ID/,
          /^warning: .*"secrets\/env" \(change_mode = "restart"\) ends a worker/,
          /^warning: .*kill_signal = "SIGQUIT", but its pill is SIGTERM/,
          /^warning: .*its command is a shell/,
          /^error: pool typo: .*no task "wrok": set template.task to one of "work"/,
          /^error: pool gone: Nomad has no job "gone" in the namespace "default"/,
        ].map((pattern) => expect.stringMatching(pattern)),
      );
    });

    it.each([
      [
        'namespace "*" { capabilities = ["read-job"] }',
        /^warning: .*hides other namespaces.*cannot give way to those that are blocked/,
      ],
      ['node { policy = "read" }', /^error: .*needs node \{ policy = "read" \}/],
      ['"list-jobs", ', /^error: .*needs list-jobs in the namespace "default"/],
      ['"read-logs", ', /^warning: .*needs read-logs/],
      ['"submit-job", ', /^error: .*needs submit-job/],
      [', "alloc-lifecycle"', /^error: .*needs alloc-lifecycle/],
    ])("says in one message that the token lacks %s", async (rule, message) => {
      const weak = openCluster({ url: nomad.url, token: await tokenWith(nomad, POLICY.replace(rule, "")) });
      expect(await messagesOf(weak.check([poolSpec("ocr")]))).toEqual([expect.stringMatching(message)]);
    });

    it("warns of exactly the templates that Nomad's garbage collection deletes", async () => {
      const kinds = {
        service: {},
        batch: { Type: "batch" },
        dispatched: { Type: "batch", ParameterizedJob: {} },
        stopped: {},
      };
      for (const [id, job] of Object.entries(kinds))
        await register(serviceJob(id, SLEEP, { job, group: { Count: 0 } }));
      await nomad.api("DELETE", "/v1/job/stopped");
      expect(await messagesOf(open().check(Object.keys(kinds).map((job) => templatePool({ job }))))).toEqual([
        expect.stringMatching(/^warning: pool batch: .* is a batch job, so Nomad deletes it/),
        expect.stringMatching(/^warning: pool stopped: .* is stopped, so Nomad deletes it/),
      ]);
      const left = await waitFor("the collection", async () => {
        await nomad.api("PUT", "/v1/system/gc");
        const ids = (await nomad.api("GET", "/v1/jobs")).map(({ ID }) => ID);
        return ids.length <= 2 && ids;
      });
      expect(left).toEqual(["dispatched", "service"]);
    });

    it("warns where a template or a command counts on its allocation's index", async () => {
      const Env = { SHARD: `\${NOMAD_ALLOC_INDEX}` };
      await register(serviceJob("sharded", SLEEP, { group: { Count: 0 }, task: { Env } }));
      const advice = expect.stringMatching(/^warning: .*is 0 for every worker: use POOLWRIGHT_WORKER_INDEX/);
      const pools = [templatePool({ job: "sharded" }), poolSpec("ocr", { command: ["work", "$NOMAD_ALLOC_INDEX"] })];
      expect(await messagesOf(open().check(pools))).toEqual([advice, advice]);
    });

    it("finds that the token may not mount a template's volume, and registers nothing", async () => {
      const Volumes = { data: { Name: "data", Type: "host", Source: "scans" } };
      await register(serviceJob("mounts", SLEEP, { group: { Count: 0, Volumes } }));
      const errorsOf = async (cluster) =>
        (await messagesOf(cluster.check([templatePool({ job: "mounts" })]))).filter((text) => text.startsWith("error"));
      const rule = 'host_volume "scans" { policy = "write" }';
      expect(await errorsOf(open())).toEqual([expect.stringContaining(`it needs ${rule}`)]);
      expect(
        await errorsOf(openCluster({ url: nomad.url, token: await tokenWith(nomad, `${POLICY}\n${rule}`) })),
      ).toEqual([]);
      expect(await nomad.api("GET", "/v1/jobs")).toMatchObject([{ ID: "mounts" }]);
    });

    it("holds a workload identity to the policies of its job", async () => {
      open();
      const file = join(tempFolder(), "token");
      const script = `printf %s "$NOMAD_TOKEN" > ${file}; exec sleep 600`;
      await register(serviceJob("daemon", ["/bin/sh", "-c", script], { task: { Identity: { Env: true } } }));
      const identity = await waitFor("its identity", () => readFileSync(file, "utf8"));
      const checkWith = async (Name, Rules) => {
        await nomad.api("POST", `/v1/acl/policy/${Name}`, {
          Name,
          Rules,
          JobACL: { Namespace: "default", JobID: "daemon" },
        });
        return messagesOf(openCluster({ url: nomad.url, token: identity }).check([poolSpec("ocr")]));
      };
      expect(await checkWith("part", POLICY.replace(', "submit-job", "alloc-lifecycle"', ""))).toEqual([
        expect.stringMatching(/^error: .*needs alloc-lifecycle/),
        expect.stringMatching(/^error: .*needs submit-job/),
      ]);
      expect(await checkWith("whole", POLICY)).toEqual([]);

      const cluster = openCluster({ url: nomad.url, token: identity });
      await launch(cluster, poolSpec("ocr"), "w1");
      await workerIn(cluster, "w1", "running");
      expect(await messagesOf(cluster.check([templatePool({ job: "daemon", adoptedCount: 1 })]))).toContainEqual(
        expect.stringMatching(/^error: .*a hand-over must plan each step/),
      );
    });

    it("accepts rights that come from a role, a glob and a short-hand policy", async () => {
      await nomad.api("POST", "/v1/acl/policy/wide", {
        Name: "wide",
        Rules: 'node { policy = "read" }\nnamespace "*" { policy = "write" }',
      });
      const { ID } = await nomad.api("POST", "/v1/acl/role", { Name: "scaler", Policies: [{ Name: "wide" }] });
      const { SecretID } = await nomad.api("POST", "/v1/acl/token", { Type: "client", Roles: [{ ID }] });
      expect(await openCluster({ url: nomad.url, token: SecretID }).check([poolSpec("ocr")])).toEqual([]);
    });

    it.each([undefined, "2b1f3c52-0000-4000-8000-000000000000"])("says that the token %s is not valid", async (bad) => {
      const messages = await messagesOf(openCluster({ url: nomad.url, token: bad }).check([poolSpec("ocr")]));
      expect(messages).toEqual([expect.stringMatching(/^error: .*does not accept the token: set NOMAD_TOKEN/)]);
    });

    it("follows a drain, and warns of its deadline", async () => {
      const cluster = open();
      const node = await launch(cluster, poolSpec("ocr"), "w1");
      await workerIn(cluster, "w1", "running");
      await nomad.api("POST", `/v1/node/${node}/drain`, { DrainSpec: { Deadline: 600e9 } });
      onTestFinished(() => nomad.api("POST", `/v1/node/${node}/drain`, { DrainSpec: null, MarkEligible: true }));
      expect((await cluster.read([])).nodes.find(({ id }) => id === node)).toMatchObject({
        eligible: false,
        draining: true,
      });
      expect(await messagesOf(cluster.check([]))).toEqual([
        expect.stringMatching(/^warning: .*ends its workers in (9m.*|10m), but tasks.max-duration is 1h/),
      ]);
      await nomad.api("POST", `/v1/node/${node}/drain`, { DrainSpec: { Deadline: 0 } });
      expect(await cluster.check([])).toEqual([]);
    });
  });
});
