import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadSettings } from "../../../../src/config/settings/settings.js";
import { CONSUMER, openJournal } from "../../../e2e/journal.js";
import { workerCount } from "../../../e2e/main-job.js";
import { runCli } from "../../../support/cli.js";
import { configure, startDaemon } from "../../../support/daemon.js";
import { ROOT, tempFolder, writeFiles } from "../../../support/files.js";
import { freePorts } from "../../../support/ports.js";
import { waitFor } from "../../../support/wait.js";
import { container, IMAGE, imagePool, openSite, type Site, services } from "../support.js";

const CHART = join(ROOT, "charts/poolwright");
const BACKLOG = 3000;

/** Installs or upgrades the release "pw". Its daemons' pods select no node, since stand-in nodes have no images. */
function helmInstall({ kubeconfig }: Site, values: object) {
  const folder = tempFolder({ "values.json": JSON.stringify({ nodeSelector: { runs: "daemons" }, ...values }) });
  return services.plane.helm(
    ["upgrade", "--install", "pw", CHART, "--values", join(folder, "values.json")],
    kubeconfig,
  );
}

/** What a daemon's pod would get: the chart's files, variables and service account. Only its address differs. */
async function asInDaemonPod(site: Site) {
  const { api, namespace } = site;
  const secret = async (name: string) => (await api.find<{ data }>(api.path("secrets", name))).data;
  const [{ spec }] = await waitFor("both daemons' pods", async () => {
    const pods = await site.pods("app.kubernetes.io/name=poolwright");
    return pods.length === 2 && pods;
  });
  const { secretName, items } = spec.volumes.find(({ name }) => name === "config").secret;
  const files = await secret(secretName);
  const token = atob((await secret(spec.containers[0].envFrom[0].secretRef.name)).POOLWRIGHT_SERVER_TOKEN);
  const installation = await configure({ settings: { "server.token": token } });
  writeFiles(
    installation.folder,
    Object.fromEntries(items.map(({ key, path }) => [path, Buffer.from(files[key], "base64")])),
  );
  const account = { token: (await site.kubectl("create", "token", spec.serviceAccountName)).trim() };
  const env = {
    KUBECONFIG: services.plane.writeKubeconfig(namespace, account),
    POOLWRIGHT_SERVER_TOKEN: token,
    POOLWRIGHT_SERVER_HOST: "127.0.0.1",
    POOLWRIGHT_SERVER_PORT: `${await freePorts()}`,
    POOLWRIGHT_STATE_DIR: installation.stateDir,
  };
  const cli = (...args: string[]) => runCli([...args, "--config", installation.config], { env });
  const settings = () => loadSettings({ file: installation.config, env });
  const { path: probePath } = spec.containers[0].readinessProbe.httpGet;
  return { token, probePath, cli, settings, start: () => startDaemon(installation, { env }) };
}

export function chartSuite() {
  describe("the Helm chart", () => {
    it("has pods that the restricted level admits, the rights for its pools, and a token that upgrades keep", async () => {
      const site = await openSite(undefined, { "pod-security.kubernetes.io/enforce": "restricted" });
      const securityContext = {
        ...{ runAsNonRoot: true, allowPrivilegeEscalation: false },
        ...{ capabilities: { drop: ["ALL"] }, seccompProfile: { type: "RuntimeDefault" } },
      };
      await site.deploy("ocr", 0, { containers: [container("main", 1, { securityContext })] });
      expect(await helmInstall(site, {})).toContain("WARNING: embedded tasks would be kept inside a daemon's pod");
      const before = await asInDaemonPod(site);
      const state = { data: { format: "1", revision: "7" } };
      await site.api.patch(site.api.path("configmaps", "pw-state"), state);
      const pools = { "Größe 1": { template: { job: "ocr", adoptedCount: 1 }, max: 1_000_000 } };
      const notes = await helmInstall(site, { pools, placeholders: 2, settings: { scaling: { "grow-early": false } } });
      expect(notes).toContain(`kubectl scale --namespace ${site.namespace} deployment/ocr --replicas=1\n`);
      await waitFor("the StatefulSet's controller to see the upgrade", async () => {
        const { metadata, status } = JSON.parse(await site.kubectl("get", "statefulset", "pw", "-o=json"));
        return status.observedGeneration === metadata.generation;
      });
      await site.api.send("DELETE", site.api.path("pods"));
      const after = await asInDaemonPod(site);
      expect(after.token).toBe(before.token);
      expect(await site.api.find(site.api.path("configmaps", "pw-state"))).toMatchObject(state);
      expect(await after.cli("check")).toMatchObject({ code: 0, stderr: "", stdout: "OK: 1 pool on 1 node.\n" });
    });

    it("passes on settings that are lists, several lines or unset, and warns only of embedded tasks", async () => {
      const site = await openSite([]);
      const query = "SELECT count(*)\nFROM jobs WHERE name ~ '\\d'";
      const settings = {
        queues: { type: "postgres", url: "postgres://127.0.0.1:1/jobs", query: `${query}\n` },
        "cluster.nodes": ["n1", "n2"],
        "tasks.max-duration": null,
      };
      const pool = { image: IMAGE, cpu: 1, memory: 64 };
      expect(await helmInstall(site, { settings, pools: { a: pool } })).not.toContain("WARNING");
      const { queues, scaler } = (await asInDaemonPod(site)).settings();
      expect([queues.query, scaler.nodes.names]).toEqual([query, ["n1", "n2"]]);
      const pools = { a: pool, b: { ...pool, source: "embedded" } };
      expect(await helmInstall(site, { settings, pools })).toContain("WARNING");
    });

    it("finds room for a daemon in a cluster that workers have filled", async () => {
      const site = await openSite([{ name: "a", cpu: 1 }]);
      await site.launch(site.open(), imagePool("p", { shape: { cpu: 1, memoryMb: 64, gpu: 0 } }));
      await helmInstall(site, { nodeSelector: {}, replicas: 1 });
      await waitFor("the daemon's pod to be placed", async () => {
        const [daemon] = await site.pods("app.kubernetes.io/name=poolwright");
        return daemon.spec.nodeName;
      });
    });

    it("refuses a setting that its rights, probes or token would not follow", async () => {
      for (const key of ["cluster.owner", "cluster.namespace", "server.port", "server.token"]) {
        const rendering = services.plane.helm(["template", "pw", CHART, "--set", `settings.${key}=8080`]);
        await expect(rendering).rejects.toThrow(`take ${key} out of settings`);
      }
    });

    it("runs the main job through a takeover, a drain and a lost node, and leaves nothing behind", async () => {
      const { plane, rabbitmq } = services;
      const site = await openSite([{ name: "a" }, { name: "b", cpu: 2 }, { name: "c", cpu: 2 }]);
      const journal = openJournal();
      const nodeSelector = { "kubernetes.io/hostname": "a" };
      await site.create("pods", "database", { nodeSelector, containers: [container("main", 1)] });
      const foreign = () => site.api.find<{ status }>(site.api.path("pods", "database"));
      await waitFor("the other pod to run", async () => (await foreign()).status.phase === "Running");
      const foreignBefore = await foreign();

      const command = (queue: string) => [process.execPath, CONSUMER, rabbitmq.amqpUrl, queue, journal.folder];
      await site.deploy("large", 0, { containers: [container("main", 2, { command: command("large") })] });
      const times = { startup: "1s", taskTime: "1s" };
      await rabbitmq.publish("large");
      await rabbitmq.publish("small", journal.tasks("small", BACKLOG));
      await helmInstall(site, {
        settings: {
          queues: { type: "rabbitmq", url: rabbitmq.url },
          scaling: { interval: "500ms", "scale-after": "2s", "observe-window": "1s" },
        },
        pools: {
          small: { image: IMAGE, command: command("small"), cpu: 1, memory: "256MB", ...times },
          large: { template: "large", ...times },
        },
      });
      const { start, probePath } = await asInDaemonPod(site);
      const leader = await start();
      const standby = await (await asInDaemonPod(site)).start();
      const nodesInUse = async () => new Set((await site.workerPods()).map(({ spec }) => spec.nodeName));
      const running = () => journal.entries("begun").length - journal.entries("done").length;
      await waitFor("one pool to fill the cluster", () => running() === 7);
      expect((await standby.status()).role).toBe("standby");
      for (const { url } of [leader, standby]) expect((await fetch(url + probePath)).status).toBe(200);

      await rabbitmq.publish("large", journal.tasks("large", 100));
      await journal.progresses("large");
      expect(journal.entries("begun", "small").length).toBeLessThan(BACKLOG);

      await site.kubectl("drain", "b");
      expect(await nodesInUse()).not.toContain("b");
      expect(new Set(journal.entries("begun")).size, "no task was cut short").toBe(journal.entries("begun").length);

      await waitFor("a worker on c", async () => (await nodesInUse()).has("c"));
      await leader.stop("SIGKILL");
      await plane.nodes.powerOff("c");
      await waitFor("the standby to lead", async () => (await standby.status()).role === "leader");
      await waitFor("the node's workers to be lost", () => standby.logs().some(({ ending }) => ending === "lost"));
      await journal.progresses("small");
      await journal.progresses("large");
      expect([await standby.pool("small"), await standby.pool("large")].filter(({ errorMode }) => errorMode)).toEqual(
        [],
      );

      await site.kubectl("delete", "node", "c");
      await journal.finish();
      await waitFor("no pod to be left", async () => (await site.workerPods()).length === 0);
      await waitFor("no worker to be left", async () =>
        (await standby.status()).pools.every((p) => workerCount(p) === 0),
      );
      journal.expectNoneLost();

      const finishTask = journal.hold("small");
      await rabbitmq.publish("small", journal.tasks("small", 1));
      await waitFor("a last task to begin", () => journal.entries("begun").includes(`small-${BACKLOG + 100}`));
      await plane.helm(["uninstall", "pw"], site.kubeconfig);
      await waitFor("its worker's pill", async () => (await site.workerPods())[0].metadata.deletionTimestamp);
      finishTask();
      const left = () =>
        site.kubectl("get", "pods,secrets,configmaps,leases", "--selector=poolwright/owner", "-o=name");
      await waitFor("nothing to be left", async () => (await left()) === "");
      journal.expectNoneLost();
      expect(await foreign()).toEqual(foreignBefore);
    }, 300_000);
  });
}
