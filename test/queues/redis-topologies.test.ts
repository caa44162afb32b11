import { once } from "node:events";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { Queue, Worker } from "bullmq";
import { Cluster } from "ioredis";
import { describe, expect, it, onTestFinished } from "vitest";
import { KINDS } from "../../src/queues/redis/kinds.js";
import { tlsOf } from "../../src/queues/redis/transport.js";
import { poolSpec } from "../contracts/pool-spec.js";
import { SECRET } from "../contracts/queues.js";
import { OPENSSL, selfSignedCertificate } from "../support/certificate.js";
import { runCli } from "../support/cli.js";
import { configure } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { REDIS } from "../support/redis.js";
import { waitFor } from "../support/wait.js";
import { startCluster, startSentinel, startServer } from "./redis-servers.js";
import { openRouter, readOne, serveTcp } from "./servers.js";

/** The queue `<kind>-<n>` of each kind gets two ready tasks. Several spread over a cluster's masters. */
const QUEUES = Object.keys(KINDS).flatMap((kind) => [1, 2, 3].map((n) => [kind, `${kind}-${n}`]));
const LIST_PREFIXES = { sidekiq: "queue:", rq: "rq:queue:" };

async function fill(client) {
  for (const [kind, name] of QUEUES) {
    if (kind === "bullmq") {
      const queue = new Queue(name, { connection: client, prefix: `{${name}}` });
      await queue.addBulk([1, 2].map(() => ({ name: "job", data: {} })));
      await queue.close();
    } else if (kind === "stream") {
      await client.xgroup("CREATE", name, "g", "0", "MKSTREAM");
      for (const task of [1, 2]) await client.xadd(name, "*", "task", task);
    } else await client.lpush((LIST_PREFIXES[kind] ?? "") + name, "{}", "{}");
  }
}

const poolsAt = (source) =>
  QUEUES.map(([kind, name]) =>
    poolSpec(name, { source: { type: "redis", kind, prefix: kind === "bullmq" ? `{${name}}` : undefined, ...source } }),
  );

/** Reads until `isDone`, and fails on a count that is neither `allowed` nor unknown. */
async function follow(router, pools, allowed: number[], isDone: (ready: unknown[]) => boolean) {
  const seen = new Set();
  await waitFor("the figures", async () => {
    const ready = [...(await router.read(pools)).values()].map((reading) => reading.ready ?? reading.kind);
    for (const count of ready) seen.add(count);
    return isDone(ready);
  });
  expect([...seen].filter((count) => ![...allowed, "unknown"].includes(count as number))).toEqual([]);
}
const allAre = (count) => (ready) => ready.every((each) => each === count);

describe.skipIf(!REDIS)("Redis under Sentinel", () => {
  it("is read in every kind, past a sentinel that is down, and follows a failover", async () => {
    const { master, replica, sentinel } = await startSentinel({ data: SECRET, sentinel: "watch" });
    const broken = await serveTcp((socket) => socket.destroy());
    const source = {
      ...{ url: `redis://:${SECRET}@${broken.host}`, hosts: [sentinel.host] },
      ...{ sentinelMaster: "main", sentinelPassword: "watch" },
    };
    const [router, pools] = [openRouter(), poolsAt(source)];
    await fill(master.client);
    expect([...(await router.read(pools)).values()]).toMatchObject(QUEUES.map(() => ({ ready: 2 })));

    const causeWith = async (keys) => (await readOne(openRouter(), poolsAt({ ...source, ...keys })[0])).cause;
    expect(await causeWith({ sentinelMaster: "typo" })).toMatch(/got no master "typo" from any sentinel/);
    expect(await causeWith({ url: `redis://:wrong@${broken.host}` })).toMatch(/refused the user name or password/);

    await master.client.wait(1, 0);
    await waitFor("a failover", () => sentinel.client.call("sentinel", "failover", "main"));
    await waitFor("the new master", () => replica.client.lpush("list-3", "written after the failover"));
    await follow(router, pools, [2, 3], (ready) => ready.at(-1) === 3);
    await master.stop();
    await follow(router, pools, [2, 3], (ready) => !ready.includes("unknown"));
  });
});

describe.skipIf(!REDIS)("Redis Cluster", () => {
  it("is read in every kind by a user who may only read, and follows a failover", async () => {
    const nodes = await startCluster();
    const [first, second, , replica] = nodes;
    const rights = ["on", `>${SECRET}`, "~*", "+@read", "+cluster|slots", "+client|list"];
    await Promise.all(nodes.map(({ client }) => client.acl("SETUSER", "reader", ...rights)));
    const client = new Cluster(
      [second.port].map((port) => ({ host: "127.0.0.1", port })),
      {
        redisOptions: { maxRetriesPerRequest: null },
      },
    ).on("error", () => {});
    onTestFinished(() => client.disconnect());
    await fill(client);
    expect(await Promise.all(nodes.slice(0, 3).map((node) => node.client.dbsize()))).not.toContain(0);

    const source = { url: `redis://reader:${SECRET}@${first.host}`, hosts: [second.host], cluster: true };
    const [router, pools] = [openRouter(), poolsAt(source)];
    expect([...(await router.read(pools)).values()]).toMatchObject(QUEUES.map(() => ({ ready: 2 })));
    const causes = async (keys) =>
      (await openRouter().check(poolsAt({ ...source, ...keys }))).map(({ message }) => message).join();
    expect(await causes({ cluster: false, hosts: undefined })).toContain("set source.cluster: true");
    expect(await causes({ url: `redis://reader:wrong@${first.host}` })).toContain("refused the user name or password");

    const options = { connection: client, prefix: "{idle}" };
    const worker = new Worker("idle", async () => {}, { ...options, name: "w1" }).on("error", () => {});
    const idle = poolSpec("idle", { source: { type: "redis", kind: "bullmq", prefix: "{idle}", ...source } });
    await client.set("{idle}:idle:id", 0);
    await waitFor("the idle worker", async () => (await readOne(router, idle)).activity.get("w1").tasks === 0);
    await worker.close(true);

    await first.client.wait(1, 0);
    await waitFor(
      "the replica to catch up",
      async () => (await replica.client.dbsize()) === (await first.client.dbsize()),
    );
    await first.stop();
    await follow(router, pools, [2], (ready) => ready.includes("unknown"));
    await replica.client.cluster("FAILOVER", "TAKEOVER");
    await follow(router, pools, [2], allAre(2));
  });
});

it.skipIf(!REDIS)("takes a password with a % that begins no escape", async () => {
  const password = "100%sure";
  const { host } = await startServer(() => [`requirepass ${password}`], { login: { password } });
  const source = { type: "redis", kind: "list", url: `redis://:${password}@${host}` };
  expect(await readOne(openRouter(), poolSpec("q", { source }))).toMatchObject({ ready: 0 });
});

describe.skipIf(!REDIS || !OPENSSL)("Redis over TLS", () => {
  it("is read with a certificate that is trusted, and with no other", async () => {
    const folder = tempFolder();
    selfSignedCertificate(folder);
    const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
    const { client, port } = await startServer((plain) => [
      ...[`tls-port ${plain + 1}`, `tls-cert-file ${cert}`, `tls-key-file ${key}`, "tls-auth-clients no"],
    ]);
    await client.lpush("q", "a", "b");
    const source = { type: "redis", kind: "list", url: `rediss://127.0.0.1:${port + 1}` };
    expect((await readOne(openRouter(), poolSpec("q", { source }))).cause).toContain("self-signed certificate");
    const { config } = await configure({ pools: { q: { command: "true", cpu: 1, memory: 64, source } } });
    const { stdout } = await runCli(["snapshot", "--config", config], { env: { NODE_EXTRA_CA_CERTS: cert } });
    expect(JSON.parse(stdout).pools).toMatchObject([{ ready: 2 }]);
  });

  it.each([{ cluster: true }, { sentinelMaster: "main" }])(
    "says why a certificate is refused, with %j",
    async (keys) => {
      const server = createTlsServer(selfSignedCertificate());
      onTestFinished(() => void server.close());
      await once(server.listen(0, "127.0.0.1"), "listening");
      const source = { type: "redis", kind: "list", url: `rediss://127.0.0.1:${server.address().port}`, ...keys };
      expect((await readOne(openRouter(), poolSpec("q", { source }))).cause).toContain("self-signed certificate");
    },
  );

  it("takes a certificate for the address that a server announces, or for a host that the source names", () => {
    const { checkServerIdentity } = tlsOf({ type: "redis", url: "rediss://a.internal", hosts: ["b.internal:26379"] });
    const names = ["IP Address:10.0.0.1", "DNS:a.internal", "DNS:b.internal", "DNS:c.internal", "IP Address:10.0.0.2"];
    const fits = names.map((subjectaltname) => !checkServerIdentity("10.0.0.1", { subject: {}, subjectaltname }));
    expect(fits).toEqual([true, true, true, false, false]);
  });

  it.each([{}, { cluster: true }, { sentinelMaster: "main" }])(
    "names the server that it wants, with %j",
    async (keys) => {
      const names = [];
      const SNICallback = (name, done) => done(new Error(`${names.push(name)}`));
      const server = createTlsServer({ ...selfSignedCertificate(), SNICallback });
      onTestFinished(() => void server.close());
      await once(server.listen(0, "127.0.0.1"), "listening");
      const url = `rediss://localhost:${server.address().port}`;
      await readOne(openRouter(), poolSpec("q", { source: { type: "redis", kind: "list", url, ...keys } }));
      expect(names).toContain("localhost");
    },
  );
});
