import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { realWorkers } from "../../../contracts/cluster.js";
import { configure } from "../../../support/daemon.js";
import { tempFolder } from "../../../support/files.js";
import { MISSING_IMAGE } from "../../../support/kubernetes/stand-in-pod.js";
import { waitFor } from "../../../support/wait.js";
import { container, factsOf, IMAGE, imagePool, messages, openSite, type Site, templatePool } from "../support.js";

async function addPriorityClass({ api, namespace }: Site, value: number) {
  const [path, name] = ["/apis/scheduling.k8s.io/v1/priorityclasses", `${namespace}-${Math.abs(value)}`];
  await api.send("POST", path, { body: { metadata: { name }, value } });
  return name;
}

/** A kubeconfig's user who has these rights in the whole cluster. */
async function accountWith({ api, namespace }: Site, rules: object[]) {
  const [rbac, metadata] = ["/apis/rbac.authorization.k8s.io/v1", { name: namespace }];
  const subjects = [{ kind: "ServiceAccount", name: "default", namespace }];
  await api.send("POST", `${rbac}/clusterroles`, { body: { metadata, rules } });
  const roleRef = { kind: "ClusterRole", name: namespace };
  await api.send("POST", `${rbac}/clusterrolebindings`, { body: { metadata, subjects, roleRef } });
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/default/token`;
  return { text: (await api.send<{ status }>("POST", path, { body: {} })).status.token };
}

export function adapterSuite() {
  describe("a worker's pod", () => {
    it("gets its command and variables as written, with the secret ones kept out of the pod", async () => {
      const site = await openSite();
      const [cluster, file] = [site.open(), join(tempFolder(), "seen")];
      const script = 'echo "$1 $PASSWORD $POOLWRIGHT_TOKEN $POOLWRIGHT_POOL" > "$0"';
      const pool = imagePool("p", {
        command: ["sh", "-c", script, file, "$(PASSWORD) $$"],
        env: { PASSWORD: "hunter2" },
      });
      const env = { POOLWRIGHT_TOKEN: "pw1.signed", POOLWRIGHT_POOL: "$(PASSWORD)" };
      const { id, name, seen } = await site.launch(cluster, pool, { env, phase: "exited" });
      expect(readFileSync(file, "utf8")).toBe("$(PASSWORD) $$ hunter2 pw1.signed $(PASSWORD)\n");
      expect(JSON.stringify(await site.pods())).not.toMatch(/hunter2|pw1\.signed/);
      expect(await seen()).toMatchObject({ index: 3 });
      expect(await site.api.find(site.api.path("secrets", name))).toBeDefined();
      await cluster.remove(id);
      await waitFor("its Secret to go", async () => !(await site.api.find(site.api.path("secrets", name))));
    });

    it("hands its command to the image's ENTRYPOINT where that names no program, or the pool says so", async () => {
      const site = await openSite();
      const cluster = site.open();
      await site.launch(cluster, imagePool("a", { command: ["--queue", "$(ocr)"] }));
      await site.launch(cluster, imagePool("b", { command: ["work"], clusterOptions: { keepEntrypoint: true } }));
      const programOf = async (pool: string) => {
        const [{ command, args }] = (await site.pods(`poolwright/pool=${pool}`))[0].spec.containers;
        return { command, args };
      };
      expect([await programOf("a"), await programOf("b")]).toEqual([
        { args: ["--queue", "$$(ocr)"] },
        { args: ["work"] },
      ]);
    });

    it("cannot be killed once it has its pill, unless it fetches its pills", async () => {
      const site = await openSite();
      const [cluster, workers] = [site.open(), realWorkers({ image: IMAGE })];
      const signalled = await site.launch(cluster, workers.pool("busy"));
      const fetching = await site.launch(cluster, { ...workers.pool("busy"), env: { POOLWRIGHT_PILL: "fetch" } });
      await waitFor("both to be up", () => workers.isUp(signalled.id) && workers.isUp(fetching.id));
      for (const { id } of [fetching, signalled]) await cluster.pill(id);
      await waitFor("the pill", async () => (await signalled.seen()).unkillable);
      expect(Math.abs((await signalled.seen()).pilledAtMs - Date.now())).toBeLessThan(100_000);
      await expect(cluster.kill(signalled.id)).rejects.toThrow(/cannot kill a pod that is terminating; it ends within/);
      expect(await fetching.seen()).toMatchObject({ phase: "running", unkillable: undefined, pillIsFinal: undefined });
      await cluster.kill(fetching.id);
      await waitFor("the kill", async () => (await fetching.seen()).phase === "failed");
      expect(await signalled.seen()).toMatchObject({ phase: "running" });
    });

    it("gives its output, and follows it to its end", async () => {
      const site = await openSite();
      const cluster = site.open();
      const script = "trap 'echo leaving; exit' TERM; echo begun; while sleep 0.1; do :; done";
      const { id } = await site.launch(cluster, imagePool("p", { command: ["sh", "-c", script] }));
      let output = "";
      const onOutput = (_stream, bytes) => {
        output += bytes;
      };
      const following = cluster.logs(id, { tailBytes: 1000, follow: new AbortController().signal, onOutput });
      await waitFor("its first line", () => output);
      await cluster.pill(id);
      await following;
      expect(output).toBe("begun\nleaving\n");
    });

    it("fails with the cause when its image is missing or its Secret is refused", async () => {
      const site = await openSite();
      const cluster = site.open();
      const missing = await site.launch(cluster, imagePool("p", { image: `${MISSING_IMAGE}ocr` }), { phase: "failed" });
      expect((await missing.seen()).detail).toBe('ImagePullBackOff: Back-off pulling image "missing/ocr"');
      await site.addQuota("none", { secrets: "0" });
      const refused = await site.launch(cluster, imagePool("q", { env: { A: "b" } }), { phase: "failed" });
      expect((await refused.seen()).detail).toMatch(/its Secret could not be set up: .*quota/);
      for (const { id } of [missing, refused]) await cluster.remove(id);
      await waitFor("both pods to go", async () => (await site.pods()).length === 0);
    });

    it("is preempted, not failed, when a pod of higher priority needs its room", async () => {
      const site = await openSite([{ name: "a", cpu: 1 }]);
      const cluster = site.open();
      const clusterOptions = { priorityClass: await addPriorityClass(site, -5), evictionGrace: 2000 };
      const pool = realWorkers({ image: IMAGE, clusterOptions }).pool("busy");
      const { seen } = await waitFor("the class to be known", () => site.launch(cluster, pool));
      expect(await factsOf(cluster, pool)).toMatchObject({ priority: -5 });
      await site.create("pods", "urgent", { containers: [container("main", 1)] });
      await waitFor("the worker to end", async () => (await seen()).phase === "lost");
      expect(await seen()).toMatchObject({ preempted: true });
    });
  });

  describe("the cluster's state", () => {
    it("has each node's room, less what other pods request, and the pods that wait for room", async () => {
      const site = await openSite([
        { name: "a", cpu: 8, gpu: 2, pods: 10, labels: { "karpenter.sh/nodepool": "gpus" } },
        { name: "b", cpu: 8 },
      ]);
      const cluster = site.open();
      const nodeSelector = { "kubernetes.io/hostname": "a" };
      await site.create("pods", "model", {
        nodeSelector,
        initContainers: [container("proxy", "500m", { restartPolicy: "Always" }), container("download", 3)],
        containers: [container("main", 0, { resources: { limits: { cpu: 1, memory: "1Gi", "nvidia.com/gpu": 1 } } })],
      });
      await waitFor("it to be placed", async () => (await site.pods())[0].spec.nodeName);
      // The scheduler agrees with the figure below: 4.5 more cores fit, and 4.501 do not.
      await site.deploy("web", 2, { nodeSelector, containers: [container("main", "4501m")] });
      await site.kubectl("cordon", "b");
      const settled = (state) => state.blocked[0]?.count === 2 && !state.nodes[1].eligible && state;
      const { nodes, blocked } = await waitFor("the blocked pods", async () => settled(await cluster.read([])));
      expect(nodes).toMatchObject([
        { id: "a", group: "gpus", capacity: { cpu: 8, memoryMb: 8192, gpu: 2 }, maxWorkers: 9, eligible: true },
        { id: "b", draining: false },
      ]);
      expect(nodes[0].foreign).toEqual({ cpu: 3.5, memoryMb: 1088, gpu: 1 });
      expect(blocked).toMatchObject([{ name: `${site.namespace}/web`, shape: { cpu: 4.501 }, isService: true }]);
      await site.launch(cluster, imagePool("p", { shape: { cpu: 4.5, memoryMb: 64, gpu: 1 } }));
      const { seen } = await site.launch(cluster, imagePool("p"), { phase: "waiting" });
      await waitFor("the cause", async () => /Insufficient cpu/.test((await seen()).detail));
    });
  });

  describe("a pool from a Deployment", () => {
    it("has its sidecars, defaults and placement, and a new revision when the template changes", async () => {
      const taints = [{ key: "batch", value: "yes", effect: "NoSchedule" }];
      const site = await openSite([
        { name: "a", labels: { disk: "ssd" }, taints },
        { name: "b", labels: { disk: "ssd" }, taints: [{ key: "other", effect: "NoSchedule" }] },
        { name: "c", labels: { disk: "hdd" } },
      ]);
      const [cluster, pool] = [site.open(), templatePool("ocr", { task: "main" })];
      await site.create("limitranges", "defaults", {
        limits: [{ type: "Container", default: { cpu: "100m", memory: "32Mi" } }],
      });
      const nodeSelectorTerms = [{ matchExpressions: [{ key: "disk", operator: "In", values: ["ssd"] }] }];
      await site.deploy("ocr", 0, {
        containers: [
          { name: "proxy", image: IMAGE, ports: [{ containerPort: 80, hostPort: 8080 }] },
          container("main", 0, { resources: { limits: { cpu: 1, memory: "1Gi" } } }),
        ],
        tolerations: taints,
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
      });
      const facts = await factsOf(cluster, pool);
      expect(facts).toMatchObject({ shape: { cpu: 1.1, memoryMb: 1056 }, allowedNodes: ["a"], maxPerNode: 1 });
      const { seen } = await site.launch(cluster, pool);
      expect((await seen()).shape).toEqual(facts.shape);
      expect(await site.pods("app=ocr")).toMatchObject([
        { spec: { containers: [{ name: "main" }], initContainers: [{ name: "proxy", restartPolicy: "Always" }] } },
      ]);
      await site.kubectl("annotate", "deployment", "ocr", "note=no-matter");
      expect((await factsOf(cluster, pool)).revision).toBe(facts.revision);
      await site.kubectl("set", "image", "deployment/ocr", "main=example.test/worker:2");
      expect((await factsOf(cluster, pool)).revision).not.toBe(facts.revision);
    });
  });

  describe("a pool that cannot run", () => {
    it("has the cause as its problem, and leaves the others alone", async () => {
      const site = await openSite(undefined, { "pod-security.kubernetes.io/enforce": "baseline" });
      await site.create("limitranges", "small", { limits: [{ type: "Pod", max: { memory: "1Gi" } }] });
      const limited = { resources: { limits: { cpu: 1, memory: "64Mi" } } };
      await site.deploy("root", 0, {
        containers: [container("main", 1, { ...limited, securityContext: { capabilities: { add: ["NET_ADMIN"] } } })],
      });
      await site.deploy("no-cpu", 0, {
        containers: [container("main", 0, { resources: { limits: { memory: "1Mi" } } })],
      });
      const pools = [
        imagePool("sound"),
        imagePool("large", { shape: { cpu: 1, memoryMb: 2048, gpu: 0 } }),
        imagePool("bare", { image: undefined, command: ["true"] }),
        imagePool("unclassed", { clusterOptions: { priorityClass: "nonesuch" } }),
        ...["root", "no-cpu", "absent"].map((name) => templatePool(name)),
      ];
      const cluster = site.open();
      const problems = Object.fromEntries(
        Array.from((await cluster.read(pools)).pools, ([name, f]) => [name, f.problem]),
      );
      expect(problems).toEqual({
        sound: undefined,
        large: "Kubernetes refuses its pods: maximum memory usage per Pod is 1Gi, but limit is 2Gi",
        bare: expect.stringContaining("needs an image"),
        unclassed: expect.stringContaining("no PriorityClass with name nonesuch"),
        root: expect.stringMatching(/violates PodSecurity "baseline:latest": non-default capabilities/),
        "no-cpu": expect.stringContaining("must request cpu and memory"),
        absent: expect.stringContaining('there is no Deployment "absent"'),
      });
      expect(messages(await cluster.check(pools))).toEqual(
        pools.slice(1).map(({ name }) => `error: pool ${name}: ${problems[name]}`),
      );
      expect(await site.pods()).toEqual([]);
    });
  });

  describe("check", () => {
    it("names each right that is missing", async () => {
      const site = await openSite();
      const token = await accountWith(site, [
        { apiGroups: [""], resources: ["nodes"], verbs: ["list"] },
        { apiGroups: [""], resources: ["pods", "configmaps"], verbs: ["list", "watch", "get", "create", "delete"] },
      ]);
      const cluster = site.open({ connection: { ...site.connection, token } });
      const lacking = async () =>
        messages(await cluster.check([imagePool("p"), templatePool("ocr")])).flatMap(
          (message) => /this account (.*) in the/.exec(message)?.[1] ?? [],
        );
      await waitFor("the role to hold", async () => !(await lacking()).includes("list nodes"));
      expect(await lacking()).toEqual([
        "watch nodes",
        "patch pods",
        "create secrets",
        "get pods/log",
        'get deployments.apps "ocr"',
      ]);
    });

    it("drills workers that drain, die of their pill and ignore it, and leaves nothing behind", async () => {
      const site = await openSite();
      const pool = (trap: string) => ({
        ...{ image: IMAGE, cpu: 1, memory: 64, startup: "2s" },
        command: ["sh", "-c", `trap '${trap}' TERM; while sleep 0.1; do :; done`],
      });
      const pools = { sound: pool("exit 0"), frail: pool("exit 3"), deaf: pool("") };
      const { cli } = await configure({ settings: site.settings, pools });
      const drill = (name: string, ...flags: string[]) => cli(["check", "--drill", name, ...flags]);
      expect(await Promise.all([drill("sound"), drill("frail"), drill("deaf", "--drill-timeout", "1s")])).toMatchObject(
        [
          { code: 0, stdout: expect.stringContaining("A worker of sound drained") },
          { code: 1, stderr: expect.stringContaining("its pill ended it: exit code 3") },
          { code: 1, stderr: expect.stringContaining("it still ran 1s after its pill, and was killed") },
        ],
      );
      const left = () => site.kubectl("get", "pods,secrets,configmaps", "--selector=poolwright/owner", "-o=name");
      await waitFor("nothing to be left", async () => (await left()) === "");
    });

    it("warns of a disruption budget that would block a drain", async () => {
      const site = await openSite();
      await site.deploy("ocr", 0, { containers: [container("main", 1)] });
      await site.kubectl("create", "pdb", "careful", "--selector=app=ocr", "--max-unavailable=1");
      expect(messages(await site.open().check([templatePool("ocr")]))).toEqual([
        expect.stringMatching(/^warning: .*"careful" will block kubectl drain/),
      ]);
    });
  });
}
