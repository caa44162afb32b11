import { describe, expect, it } from "vitest";
import { CONSUMER, openJournal } from "../../../e2e/journal.js";
import { workerCount } from "../../../e2e/main-job.js";
import { configure, startDaemon } from "../../../support/daemon.js";
import type { StandInNode } from "../../../support/kubernetes/stand-in-nodes.js";
import { MISSING_IMAGE } from "../../../support/kubernetes/stand-in-pod.js";
import { waitFor } from "../../../support/wait.js";
import { container, IMAGE, openSite, services } from "../support.js";

/** Nodes, a virtual host of RabbitMQ, and consumers that know nothing of Poolwright. */
async function openScene(nodes: StandInNode[], more: object = {}) {
  const { rabbitmq } = services;
  const site = await openSite(nodes);
  const journal = openJournal();
  const vhost = site.namespace;
  await rabbitmq.api("PUT", `vhosts/${vhost}`);
  const queues = { "queues.type": "rabbitmq", "queues.url": rabbitmq.url, "queues.vhost": vhost };
  const command = (queue: string) => [
    process.execPath,
    CONSUMER,
    `${rabbitmq.amqpUrl}/${vhost}`,
    queue,
    journal.folder,
  ];
  return {
    ...{ site, journal, command },
    settings: { ...site.settings, ...queues, ...more },
    pool: (queue: string, cpu: number) => ({ image: IMAGE, command: command(queue), cpu, memory: 64, startup: "1s" }),
    publish: (queue: string, count: number) => rabbitmq.publish(queue, journal.tasks(queue, count), vhost),
    begun: (queue: string, count: number) =>
      waitFor(`${count} tasks of ${queue} to begin`, () => journal.entries("begun", queue).length >= count),
  };
}

const events = (daemon, name: string) => daemon.logs().filter(({ event }) => event === name);

export function daemonSuite() {
  describe("the daemon", () => {
    it.each([
      { where: "on another node", nodes: ["a", "b"], limited: 0 },
      { where: "on the only node", nodes: ["a"], limited: 1 },
    ])("gives a pool that endless tasks starve its worker by a force kill $where", async ({ nodes, limited }) => {
      const { site, journal, settings, pool, publish, begun } = await openScene(
        nodes.map((name) => ({ name, cpu: 3 })),
        { "scaling.force-kill-after": "4s" },
      );
      const finishTasks = journal.hold("slow");
      await Promise.all([publish("slow", 30), publish("late", 0)]);
      const daemon = await startDaemon({ settings, pools: { slow: pool("slow", 1), late: pool("late", 2) } });
      await begun("slow", 3 * nodes.length);
      await publish("late", 1);
      await begun("late", 1);
      expect(journal.entries("done", "slow")).toEqual([]);
      expect(events(daemon, "worker-killed")).toMatchObject(Array(2).fill({ pool: "slow", cause: "force-kill" }));
      expect(events(daemon, "worker-pilled").filter(({ msg }) => /if it must be/.test(msg))).toHaveLength(limited);
      finishTasks();
      await journal.finish();
      await waitFor("no pod to be left", async () => (await site.pods()).length === 0);
    });

    it("gives a full quota and a missing image as their pools' reasons", async () => {
      const { site, journal, settings, pool, publish, begun } = await openScene([{ name: "a" }]);
      const finishTasks = journal.hold("wide");
      await site.addQuota("tight", { "requests.cpu": "2500m" });
      await Promise.all([publish("wide", 20), publish("typo", 1)]);
      const typo = { ...pool("typo", 0.1), image: `${MISSING_IMAGE}ocr` };
      const daemon = await startDaemon({ settings, pools: { wide: pool("wide", 1), typo } });
      await begun("wide", 2);
      const explained = (name: string, reason: RegExp) =>
        waitFor(`${name} to be explained`, async () => reason.test((await daemon.cli(["explain", name])).stdout));
      await waitFor("error mode", async () => (await daemon.pool("typo")).errorMode);
      await explained("typo", /Back-off pulling image "missing\/ocr"/);
      await explained("wide", /exceeded quota: tight/);
      await waitFor("the refused workers to be dropped", async () => workerCount(await daemon.pool("wide")) === 2);
      await site.kubectl("delete", "quota", "tight");
      await begun("wide", 3);
      expect(events(daemon, "error-mode-began").map(({ pool }) => pool)).toEqual(["typo"]);
      finishTasks();
    });

    it("makes room in a full cluster for another owner's pending pod, without cutting a task short", async () => {
      const { site, journal, settings, pool, publish, begun } = await openScene([{ name: "a", cpu: 3 }]);
      await publish("wide", 300);
      await startDaemon({ settings, pools: { wide: pool("wide", 1) } });
      await begun("wide", 3);
      await site.deploy("web", 1, { containers: [container("main", 2)] });
      await waitFor("the pod to run", async () => (await site.pods("app=web"))[0].status.phase === "Running");
      await journal.progresses("wide");
      expect(await site.workerPods()).toHaveLength(1);
      await journal.finish();
      journal.expectEachRanOnce();
    });

    it("keeps placeholders for workers without room, and gives the node that is added to real workers", async () => {
      const { site, journal, settings, pool, publish, begun } = await openScene([{ name: "a", cpu: 1 }], {
        "cluster.placeholders.max": 2,
      });
      const finishTasks = journal.hold("wide");
      await publish("wide", 500);
      await startDaemon({ settings, pools: { wide: pool("wide", 1) } });
      const { placeholders } = site;
      const isUnschedulable = ({ status }) => status.conditions?.[0].reason === "Unschedulable";
      await begun("wide", 1);
      await waitFor("two to be pending", async () => (await placeholders()).filter(isUnschedulable).length === 2);
      const waiting = { spec: { containers: [{ resources: { requests: { cpu: "1", memory: "64Mi" } } }] } };
      expect(await placeholders()).toMatchObject([waiting, waiting]);
      await site.addNode({ name: "b", cpu: 2 });
      await begun("wide", 3);
      expect((await site.workerPods()).map(({ spec }) => spec.nodeName).sort()).toEqual(["a", "b", "b"]);
      finishTasks();
      await journal.finish();
      await waitFor("no pod to be left", async () => (await site.pods()).length === 0);
    });

    it("adopts a Deployment that nothing else scales, cuts no task short, and gives it back", async () => {
      const { site, journal, settings, command, publish, begun } = await openScene([{ name: "a", cpu: 3 }]);
      const finishTasks = journal.hold("letters");
      await publish("letters", 400);
      const containers = [container("main", 1, { command: command("letters") })];
      await site.deploy("mailer", 3, { containers, terminationGracePeriodSeconds: 2 });
      await begun("letters", 3);
      const installation = await configure({ settings });
      const adopt = () => installation.cli(["adopt", "mailer", "--queue", "letters"]);
      await site.kubectl("autoscale", "deployment", "mailer", "--min=3", "--max=9");
      expect(await adopt()).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/Autoscaler "mailer" still scales/),
      });
      await site.kubectl("delete", "hpa", "mailer");
      await addScaledObject(site, "mailer");
      expect(await adopt()).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/ScaledObject "mailer" still scales/),
      });
      await site.kubectl("delete", "scaledobjects.keda.sh", "mailer");
      expect(await adopt()).toMatchObject({ code: 0 });

      await startDaemon(installation);
      const inherited = () => site.pods("pod-template-hash");
      const leaving = await waitFor("the first pill", async () =>
        (await inherited()).find(({ metadata, spec }) => metadata.deletionTimestamp && spec.nodeName),
      );
      expect(leaving.metadata.deletionGracePeriodSeconds).toBe(12 * 3600);
      finishTasks();
      await waitFor(
        "the hand-over",
        async () => (await inherited()).length === 0 && (await site.workerPods()).length === 3,
      );
      expect(await site.kubectl("get", "deployment", "mailer", "-o=jsonpath={.spec.replicas}")).toBe("0");

      expect(await installation.cli(["release", "mailer"])).toMatchObject({ code: 0 });
      expect(await site.workerPods()).toEqual([]);
      expect(await inherited()).toHaveLength(3);
      await journal.finish();
      journal.expectEachRanOnce();
    });
  });
}

/** KEDA itself is not installed, only the kind of its objects. */
async function addScaledObject({ api }, name: string) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const spec = {
    ...{ group: "keda.sh", scope: "Namespaced", names: { plural: "scaledobjects", kind: "ScaledObject" } },
    versions: [{ name: "v1alpha1", served: true, storage: true, schema }],
  };
  const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  await api.send("POST", definitions, { body: { metadata: { name: "scaledobjects.keda.sh" }, spec } });
  const body = {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { name },
    spec: { scaleTargetRef: { name } },
  };
  await waitFor("the kind to be served", () => api.send("POST", api.path("scaledobjects"), { body }));
}
