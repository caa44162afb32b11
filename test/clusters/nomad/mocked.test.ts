import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { nomadReleaser } from "../../../src/clusters/nomad/adoption/release.js";
import { nomadConnection } from "../../../src/clusters/nomad/api/connection.js";
import { judgeOf } from "../../../src/clusters/nomad/templates/constraints.js";
import { Release } from "../../../src/clusters/release.js";
import { InputError } from "../../../src/model/problems.js";
import { poolSpec } from "../../contracts/pool-spec.js";
import { tempFolder } from "../../support/files.js";
import { listen } from "../../support/listen.js";
import { NOMAD } from "../../support/nomad.js";
import { mockAllocation, mockNode, mockNomad } from "../../support/nomad-mock.js";
import { launch, messagesOf, openCluster, templatePool } from "./support.js";

async function serve(server) {
  const { address, close } = await listen(server);
  onTestFinished(close);
  return address;
}

async function clusterOn(listener, options = {}) {
  return openCluster({ url: `http://${await serve(listener)}` }, options);
}

describe("against a mock of Nomad", () => {
  it("counts healthy GPUs, reserved room, and what stopping allocations still hold", async () => {
    const gpu = { Vendor: "nvidia", Type: "gpu", Name: "L4" };
    const Instances = [true, true, true, false].map((Healthy) => ({ Healthy }));
    const ReservedResources = { Cpu: { CpuShares: 2000 }, Memory: { MemoryMB: 1536 } };
    const node = mockNode("n1", {
      Devices: [
        { ...gpu, Instances },
        { ...gpu, Type: "fpga", Instances },
      ],
      ReservedResources,
    });
    const resources = { CPU: 4000, MemoryMB: 100, Devices: [{ ...gpu, DeviceIDs: ["a", "b"] }] };
    const allocations = [
      mockAllocation("training", "n1", resources, { DesiredStatus: "stop" }),
      mockAllocation("training", "n1", resources, { ClientStatus: "complete" }),
    ];
    const cluster = await clusterOn(mockNomad([node], allocations).listener, { mhzPerCpu: 2000 });
    expect((await cluster.read([])).nodes).toMatchObject([
      { capacity: { cpu: 7, memoryMb: 64_000, gpu: 3 }, foreign: { cpu: 2, memoryMb: 100, gpu: 2 } },
    ]);
  });

  it("asks for an image under Docker with its GPUs, on the nodes that have the driver", async () => {
    const mock = mockNomad([mockNode("plain", { Drivers: { raw_exec: { Healthy: true } } }), mockNode("n2")]);
    const cluster = await clusterOn(mock.listener);
    const pool = poolSpec("ocr", {
      image: "ocr:7",
      command: ["ocr", "-v"],
      shape: { cpu: 2 / 3, memoryMb: 512, gpu: 2 },
    });
    expect(await launch(cluster, pool, "w1")).toBe("n2");
    expect(mock.jobs[0].TaskGroups[0].Tasks).toMatchObject([
      {
        Driver: "docker",
        Config: { image: "ocr:7", entrypoint: ["ocr"], args: ["-v"] },
        Resources: { CPU: 666, MemoryMB: 512, Devices: [{ Name: "gpu", Count: 2 }] },
      },
    ]);
    const { pools } = await cluster.read([poolSpec("jvm", { driver: "exec" })]);
    expect(pools.get("jvm").problem).toBe('no Nomad node has a healthy "exec" driver');
  });

  it.each([
    [{ command: ["--lang", "de"] }, { command: "--lang", args: ["de"] }],
    [
      { command: ["work"], clusterOptions: { keepEntrypoint: true } },
      { command: "work", args: [] },
    ],
    [{ command: undefined }, {}],
  ])("leaves an image its ENTRYPOINT for %j", async (fields, config) => {
    const mock = mockNomad([mockNode("n1")]);
    await launch(await clusterOn(mock.listener), poolSpec("ocr", { image: "ocr:7", ...fields }), "w1");
    expect(mock.jobs[0].TaskGroups[0].Tasks[0].Config).toEqual({ image: "ocr:7", ...config });
  });

  it("reads with five requests however many nodes and workers there are, and one more for a changed node", async () => {
    const nodes = Array.from({ length: 30 }, (_, index) => mockNode(`n${index}`));
    const mock = mockNomad(nodes);
    const cluster = await clusterOn(mock.listener);
    for (let index = 0; index < 10; index++) await launch(cluster, poolSpec("ocr"), `w${index}`);
    const requestsOfRead = async () => {
      mock.requests.length = 0;
      return [await cluster.read([poolSpec("ocr")]), mock.requests.length] as const;
    };
    expect(await requestsOfRead()).toMatchObject([{ workers: { length: 10 } }, 5]);
    Object.assign(nodes[0], { ModifyIndex: 99, Meta: { disk: "ssd" } });
    const [state, requests] = await requestsOfRead();
    expect([state.nodes[0].labels.disk, requests]).toEqual(["ssd", 6]);
  });

  it("reads a large cluster's node details only once something is placed by them", async () => {
    const mock = mockNomad(Array.from({ length: 40 }, (_, index) => mockNode(`n${index}`, { Meta: { disk: "ssd" } })));
    const firstRead = async (poolLabels, clusterLabels = {}) => {
      const cluster = await clusterOn(mock.listener);
      mock.requests.length = 0;
      const { nodes } = await cluster.read([poolSpec("ocr", { nodeLabels: poolLabels })], clusterLabels);
      return [nodes[39].labels.disk, mock.requests.length];
    };
    expect(await firstRead({ datacenter: "dc1" })).toEqual([undefined, 5]);
    expect(await firstRead({ disk: "ssd" })).toEqual(["ssd", 45]);
    expect(await firstRead({}, { disk: "ssd" })).toEqual(["ssd", 45]);
  });

  it("gives a worker up with its node, although some versions keep its allocation unknown", async () => {
    const [node, allocations] = [mockNode("n1"), []];
    const cluster = await clusterOn(mockNomad([node], allocations).listener);
    await launch(cluster, poolSpec("ocr"), "w1");
    allocations[0].ClientStatus = "unknown";
    const phaseWhen = async (Status) => Object.assign(node, { Status }) && (await cluster.read([])).workers[0].phase;
    expect([await phaseWhen("disconnected"), await phaseWhen("down")]).toEqual(["running", "lost"]);
  });

  it("releases a pool whose adopted job is gone, and says so", async () => {
    const connection = { url: `http://${await serve(mockNomad([mockNode("n1")]).listener)}`, namespace: "default" };
    const pools = new Map([["ocr", templatePool({ job: "ocr", adoptedCount: 2 })]]);
    const onProgress = vi.fn();
    const releaser = nomadReleaser({ connection, owner: "poolwright", mhzPerCpu: 1000, maxDurationMs: 1000 });
    const release = new Release(releaser, { pools, all: false, intervalMs: 1, onProgress });
    onTestFinished(() => release.close());
    expect(await release.run()).toBe(0);
    expect(onProgress.mock.calls).toEqual([["ocr", expect.stringContaining("because the job is gone")]]);
  });

  it("fails a read rather than give a node without the labels that select it", async () => {
    const { listener } = mockNomad([mockNode("n1")]);
    const cluster = await clusterOn((request, response) =>
      request.url.startsWith("/v1/node/") ? response.writeHead(500).end() : listener(request, response),
    );
    expect((await cluster.read([])).nodes).toHaveLength(1);
    await expect(cluster.read([], { disk: "ssd" })).rejects.toThrow("answered 500");
  });

  it.each(["<html>Sign in</html>", "null", "{}", '[{"ID":7}]', '[{"ID":'])("refuses the reply %s", async (reply) => {
    const cluster = await clusterOn((_, response) => response.end(reply));
    await expect(cluster.read([])).rejects.toThrow("that is not Nomad's");
    expect(await messagesOf(cluster.check([]))).toEqual([expect.stringMatching(/^error: Nomad at/)]);
  });

  // Nomad's command makes the certificates; it starts no agent.
  it.skipIf(!NOMAD)("honours the variables of Nomad's own command, with mutual TLS", async () => {
    const cwd = tempFolder();
    for (const args of ["ca create", "cert create -server", "cert create -cli"]) {
      execFileSync(NOMAD, ["tls", ...args.split(" ")], { cwd, env: { CHECKPOINT_DISABLE: "1" }, stdio: "ignore" });
    }
    const pem = (name) => join(cwd, `${name}.pem`);
    const [ca, cert, key] = ["nomad-agent-ca", "global-server-nomad", "global-server-nomad-key"].map((name) =>
      readFileSync(pem(name)),
    );
    const mock = mockNomad([mockNode("n1")]);
    const env = {
      NOMAD_ADDR: `https://${await serve(createServer({ ca, cert, key, requestCert: true }, mock.listener))}`,
      NOMAD_TOKEN: "secret\n",
      NOMAD_NAMESPACE: "workers",
      NOMAD_REGION: "eu",
      NOMAD_CACERT: pem("nomad-agent-ca"),
      NOMAD_CLIENT_CERT: pem("global-cli-nomad"),
      NOMAD_CLIENT_KEY: pem("global-cli-nomad-key"),
      NOMAD_TLS_SERVER_NAME: "server.global.nomad",
    };
    const read = (changes = {}) => openCluster({}, { connection: nomadConnection({ ...env, ...changes }) }).read([]);
    await read();
    const { url, headers } = mock.requests.find((request) => request.url.pathname === "/v1/nodes");
    expect([url.search, headers["x-nomad-token"]]).toEqual(["?region=eu&namespace=workers&resources=true", "secret"]);
    await expect(read({ NOMAD_CACERT: "" })).rejects.toThrow("certificate");
    await expect(read({ NOMAD_TLS_SERVER_NAME: "server.other.nomad" })).rejects.toThrow("server.other.nomad");
    await expect(read({ NOMAD_CLIENT_CERT: "", NOMAD_CLIENT_KEY: "" })).rejects.toThrow("cannot be reached");
    expect((await read({ NOMAD_CACERT: "", NOMAD_SKIP_VERIFY: "true" })).nodes).toHaveLength(1);
  });
});

it.each([
  [{ NOMAD_ADDR: "nomad:4646" }, "NOMAD_ADDR must be an http"],
  [{ NOMAD_NAMESPACE: "*" }, "NOMAD_NAMESPACE must name one namespace"],
  [{ NOMAD_ADDR: "https://nomad", NOMAD_CACERT: "/no/such.pem" }, "NOMAD_CACERT cannot be read"],
  [{ NOMAD_ADDR: "https://nomad", NOMAD_CLIENT_KEY: import.meta.filename }, "must be set together"],
])("refuses the variables %o", (env, message) => {
  expect(() => nomadConnection(env)).toThrow(InputError);
  expect(() => nomadConnection(env)).toThrow(message);
});

describe("a template's constraint", () => {
  const node = mockNode("n1", { Meta: { rack: "12", tags: "a, b" }, Attributes: { "cni.version": "v1.8.2-beta" } });
  const judge = (target, Operand, RTarget) => judgeOf({ LTarget: `\${${target}}`, Operand, RTarget })?.(node);

  it.each([
    ["node.datacenter", "=", "dc1", true],
    ["meta.none", "=", "", false],
    ["meta.none", "!=", "a", true],
    ["meta.rack", ">", "9", true],
    ["node.unique.name", "<", "g", false],
    ["meta.tags", "set_contains", "b,a", true],
    ["meta.tags", "set_contains", "a,c", false],
    ["meta.tags", "set_contains_any", "a,c", true],
    ["meta.none", "is_not_set", "", true],
    ["attr.cni.version", "semver", ">= 0.4.0, < 1.10", true],
    ["attr.cni.version", "version", "~> 1.2", true],
    ["attr.cni.version", "version", "~> 1.2.0", false],
    ["node.unique.name", "regexp", "(?i)^HOST-", true],
    ["node.unique.name", "regexp", "[[:alpha:]]", undefined],
    ["meta.rack", "distinct_property", "2", undefined],
  ])("%s %s %s is %s", (target, operand, value, verdict) => {
    expect(judge(target, operand, value)).toBe(verdict);
  });

  it("gives a verdict or none on any text", () => {
    const target = fc.oneof(
      fc.string(),
      fc.constantFrom("attr.cni.version", "meta.rack", "constructor", "meta.constructor"),
    );
    const operand = fc.oneof(fc.string(), fc.constantFrom("version", "regexp", "<", "set_contains"));
    const value = fc.oneof(fc.string(), fc.string({ unit: fc.constantFrom(..."0123.,~>=< v-") }));
    const property = fc.property(target, operand, value, (...parts) =>
      [true, false, undefined].includes(judge(...parts)),
    );
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});
