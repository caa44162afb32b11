import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { MarathonCluster } from "../../../src/clusters/marathon/cluster.js";
import { appsSchema, deploymentsSchema, queueSchema } from "../../../src/clusters/marathon/marathon.js";
import { agentsSchema } from "../../../src/clusters/marathon/mesos.js";
import { progressOf } from "../../../src/clusters/marathon/phase.js";
import { minus, sum } from "../../../src/model/resources.js";
import { referenceData } from "../../support/files.js";
import { startFakeMarathon } from "../../support/marathon/fake.js";

const recording = (context, name) =>
  JSON.parse(readFileSync(referenceData(context, `backends/marathon-responses/${name}.json`), "utf8"));
const about = (cpu, memoryMb) => ({ cpu: expect.closeTo(cpu, 3), memoryMb, gpu: 0 });

it.for([
  { name: "mesos-slaves-6-agents", all: 6, active: 6, total: about(35, 79916), free: about(15.8, 48720) },
  { name: "mesos-state-summary-reserved", all: 6, active: 6, total: about(24, 84114), free: about(13.5, 38863) },
  { name: "mesos-state-inactive-agents", all: 5, active: 3, total: about(10, 33295), free: about(2, 6659) },
])("$name gives its totals", async ({ name, ...expected }, context) => {
  const answer = recording(context, name);
  const fake = await startFakeMarathon({ agents: [] });
  fake.faults.push({ request: "GET /master/slaves", answer: [200, answer] });
  const cluster = new MarathonCluster({ url: fake.url, mesosUrls: [fake.mesosUrl], owner: "poolwright" });
  onTestFinished(() => cluster.close());
  const { nodes } = await cluster.read([]);
  const eligible = nodes.filter((node) => node.eligible);
  expect({
    all: nodes.length,
    active: eligible.length,
    total: sum(nodes.map(({ capacity }) => capacity)),
    free: sum(eligible.map(({ capacity, foreign }) => minus(capacity, foreign))),
  }).toEqual(expected);
});

it("recorded apps, queue entries and deployments give their phases", (context) => {
  const [running] = appsSchema.parse(recording(context, "marathon-apps-with-tasks")).apps;
  const [restarted] = appsSchema.parse(recording(context, "marathon-apps-last-failure")).apps;
  const [inBackoff] = queueSchema.parse(recording(context, "marathon-queue-delayed")).queue;
  expect(progressOf(running, undefined, true)).toEqual({ phase: "running" });
  expect(progressOf(restarted, undefined, true)).toEqual({ phase: "starting" });
  expect(progressOf({ ...running, tasks: [], tasksRunning: 0 }, inBackoff, true)).toEqual({ phase: "exited" });
  expect(progressOf({ ...restarted, tasks: [] }, inBackoff, true)).toEqual({
    phase: "failed",
    detail: "Abnormal executor termination",
  });
  expect(deploymentsSchema.parse(recording(context, "marathon-deployments"))).toEqual([{ affectedApps: ["/kafka"] }]);
});

it("an agent with any value in any field is refused, or has free room within its unreserved room", () => {
  const amounts = fc.record({ cpus: fc.nat(64), mem: fc.nat(9999) }, { requiredKeys: [] });
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), amounts);
  const fields = [
    "attributes",
    "active",
    "drain_info",
    "unreserved_resources",
    "used_resources",
    "used_resources_full",
  ];
  const changes = fc.dictionary(fc.constantFrom(...fields), value, { maxKeys: 2 });
  const property = fc.property(amounts, changes, (resources, change) => {
    const { data } = agentsSchema.safeParse({ slaves: [{ hostname: "a", resources, ...change }] });
    return (data?.slaves ?? []).every(({ free, unreserved }) => free.cpu >= 0 && free.cpu <= unreserved.cpu);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
