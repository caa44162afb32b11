// Proxies and older versions offer less than the services that the other tests run. These offer the least that must do.
import { readFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { MarathonCluster } from "../../src/clusters/marathon/cluster.js";
import { HttpClient } from "../../src/http/client.js";
import { configure, startDaemon } from "../support/daemon.js";
import { referenceData } from "../support/files.js";
import { listen } from "../support/listen.js";
import { waitFor } from "../support/wait.js";

/** Routes are patterns for "METHOD path". One gives a body, or a status as a number. All else is 404. */
async function serve(routes) {
  const requests: string[] = [];
  const { address, close } = await listen(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://mock");
    const text = Buffer.concat(await request.toArray()).toString();
    const line = `${request.method} ${pathname}`;
    requests.push(line);
    const pattern = Object.keys(routes).find((route) => new RegExp(`^${route}$`).test(line));
    const reply = pattern
      ? routes[pattern]({ id: line.match(pattern)[1], query, body: text && JSON.parse(text) })
      : 404;
    response.writeHead(typeof reply === "number" ? reply : 200).end(JSON.stringify(reply));
  });
  onTestFinished(close);
  return { address, requests };
}

/** Knows no filters, draws its own lock ids, and has no route for one node or for a job's allocations. */
async function bareNomad() {
  const resources = (CpuShares, MemoryMB) => ({ Cpu: { CpuShares }, Memory: { MemoryMB } });
  const allocation = (JobID, NodeID, { CPU, MemoryMB }) => ({
    ...{ ID: JobID, JobID, NodeID, Namespace: "default", ClientStatus: "running" },
    AllocatedResources: { Tasks: { worker: resources(CPU, MemoryMB) } },
  });
  const jobs = new Map();
  const allocations = new Map([["web", allocation("web", "n1", { CPU: 2000, MemoryMB: 512 })]]);
  let state: { Items: object; ModifyIndex: number } | undefined;
  const unfiltered = (list) => (request) => (request.query.has("filter") ? 400 : [...list.values()]);
  const server = await serve({
    "GET /v1/nodes": () => [{ ID: "n1", Status: "ready", NodeResources: resources(8000, 8192) }],
    "GET /v1/jobs": unfiltered(jobs),
    "GET /v1/allocations": unfiltered(allocations),
    "POST /v1/jobs": ({ body: { Job } }) => {
      jobs.set(Job.ID, { ID: Job.ID, Status: "running", Meta: Job.Meta });
      allocations.set(Job.ID, allocation(Job.ID, "n1", Job.TaskGroups[0].Tasks[0].Resources));
      return {};
    },
    "POST /v1/client/allocation/(.+)/signal": ({ id }) =>
      Object.assign(allocations.get(id), { ClientStatus: "complete" }),
    "DELETE /v1/job/(.+)": ({ id, query }) => ({ purged: query.has("purge") && jobs.delete(id) }),
    "PUT /v1/var/.+/leader": ({ query, body }) =>
      query.has("lock-acquire") ? { Lock: { ID: "its-own" } } : body.Lock.ID === "its-own" ? {} : 409,
    "GET /v1/var/.+/state": () => state ?? 404,
    "PUT /v1/var/.+/state": ({ body }) => {
      state = { Items: body.Items, ModifyIndex: (state?.ModifyIndex ?? 0) + 1 };
      return state;
    },
  });
  return { ...server, jobs };
}

describe("with bare services", () => {
  it("looks at Nomad and RabbitMQ by GET alone, and then scales up and down", async () => {
    const queue = { name: "ocr", messages_ready: 500, messages_unacknowledged: 0 };
    const [nomad, rabbitmq] = await Promise.all([bareNomad(), serve({ "GET /api/queues/%2F": () => [queue] })]);
    const installation = await configure({
      settings: {
        ...{ "cluster.type": "nomad", "cluster.url": `http://${nomad.address}` },
        ...{ "queues.type": "rabbitmq", "queues.url": `http://user:password@${rabbitmq.address}` },
      },
      pools: { ocr: { command: ["ocr"], cpu: 2, memory: "1GB" } },
    });
    const [checked, snapshot, dryRun] = await Promise.all([
      installation.cli(["check"]),
      installation.cli(["snapshot"]),
      startDaemon(installation, { args: ["--dry-run"] }),
    ]);
    await dryRun.stop();
    expect(checked.code, checked.stderr).toBe(0);
    expect(JSON.parse(snapshot.stdout)).toMatchObject({
      nodes: [{ id: "n1", cpu: 8, memory: 8192, foreign: { cpu: 2, memory: 512 } }],
      pools: [{ name: "ocr", ready: 500, inFlight: 0 }],
    });
    expect(nomad.requests.filter((line) => !line.startsWith("GET"))).toEqual([]);

    await startDaemon(installation);
    await waitFor("three workers", () => nomad.jobs.size === 3);
    queue.messages_ready = 0;
    await waitFor("their jobs to be purged", () => nomad.jobs.size === 0);
  });

  it.for([
    ["slaves", "mesos-slaves-6-agents.json", 15.8],
    ["state-summary", "mesos-state-summary-reserved.json", 13.5],
    ["state", "mesos-state-inactive-agents.json", 2],
  ] as const)("reads Marathon from its apps, and Mesos from /master/%s", async ([route, file, freeCpu], context) => {
    const recording = JSON.parse(readFileSync(referenceData(context, `backends/marathon-responses/${file}`), "utf8"));
    const { address } = await serve({
      "GET /v2/apps": () => ({ apps: [] }),
      [`GET /master/${route}`]: () => recording,
    });
    const cluster = new MarathonCluster({ url: `http://${address}`, mesosUrls: [`http://${address}`], owner: "ours" });
    onTestFinished(() => cluster.close());
    const usable = (await cluster.read([])).nodes.filter(({ eligible }) => eligible);
    expect(usable.reduce((sum, node) => sum + node.capacity.cpu - node.foreign.cpu, 0)).toBeCloseTo(freeCpu);
  });

  it("quotes no credential that an error page echoes", async () => {
    const { address, close } = await listen(({ headers }, response) => {
      const decoded = atob(headers.authorization.split(" ")[1]);
      response.writeHead(502).end([headers.authorization, decoded, headers["x-nomad-token"]].join(", "));
    });
    const url = `http://me:p%40ss%2Fword@${address}`;
    const client = new HttpClient({ name: "it", url, headers: { "X-Nomad-Token": "secret-id" } });
    onTestFinished(close);
    onTestFinished(() => client.close());
    await expect(client.request("GET", "/")).rejects.toThrow("answered 502 to GET /: Basic ***, me:***, ***");
  });
});
