import { jetstream } from "@nats-io/jetstream";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { queuesContract, SECRET } from "../contracts/queues.js";
import { OPENSSL, selfSignedCertificate } from "../support/certificate.js";
import { runCli } from "../support/cli.js";
import { configure } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { NATS, type NatsServer, startNats } from "../support/nats.js";
import { freePorts } from "../support/ports.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne, serveTcp } from "./servers.js";

const NS_PER_MS = 1e6;
const READER = {
  user: "reader",
  password: "se,cr@t",
  permissions: { publish: ["$JS.API.CONSUMER.INFO.>"], subscribe: ["_INBOX.>"] },
};

describe.skipIf(!NATS)("NATS JetStream", () => {
  let nats: NatsServer;
  let streams = 0;
  beforeAll(async () => {
    nats = await startNats([READER]);
  });
  afterAll(() => nats?.stop());

  /** A stream of its own, with a consumer for each subject. */
  async function open() {
    const stream = `JOBS${++streams}`;
    const client = jetstream(nats.client, { timeout: 60_000 });
    await nats.manager.streams.add({ name: stream, subjects: [`${stream}.>`] });
    const poolOf = (name: string, source = {}) =>
      poolSpec(name, { queue: name.replace(/\W/g, "_"), source: { type: "nats", url: nats.url, stream, ...source } });
    return {
      ...{ stream, poolOf, queues: openRouter() },
      async pool(name = "q", config = {}) {
        const pool = poolOf(name);
        const defaults = { ack_policy: "explicit", ack_wait: 600_000 * NS_PER_MS, max_batch: 1 } as const;
        const consumer = {
          durable_name: pool.queue,
          filter_subject: `${stream}.${pool.queue}`,
          ...defaults,
          ...config,
        };
        await nats.manager.consumers.add(stream, consumer);
        return pool;
      },
      publish: ({ queue }, count) =>
        Promise.all(Array.from({ length: count }, () => client.publish(`${stream}.${queue}`))),
      async take({ queue }) {
        const message = await (await client.consumers.get(stream, queue)).next();
        return { finish: () => message.ackAck(), terminate: () => message.term() };
      },
      missingPool: () => poolOf("absent", { stream: "ABSENT" }),
      unreachablePool: async () => poolOf("q", { url: `nats://me:${SECRET}@127.0.0.1:${await freePorts()}` }),
    };
  }
  const read = (pool, options = {}) => readOne(openRouter(options), pool);
  const messages = async (pool) => (await openRouter().check([pool])).map(({ message }) => message);

  const traits = { inFlight: true, counters: true, activity: false, redelivers: false, missing: true, remote: true };
  queuesContract("NATS", { ...traits, age: true }, open);

  it("counts unacknowledged tasks as ready once the pool has no worker, and hands them out again", async () => {
    const { pool: create, publish, take, queues } = await open();
    const pool = await create("q", { ack_wait: 100 * NS_PER_MS });
    await publish(pool, 1);
    await take(pool);
    const readWith = async (workers: string[]) =>
      (await queues.read([pool], () => new Map([["q", { workers }]]))).get("q");
    expect(await readWith(["w1"])).toMatchObject({ ready: 0, inFlight: 1 });
    expect(await readWith([])).toMatchObject({ ready: 1, inFlight: 0 });
    await (await take(pool)).finish();
    expect(await readWith([])).toMatchObject({ ready: 0, inFlight: 0 });
    expect(queues.redelivers(pool)).toBe(true);
  });

  it.each([{ ack_policy: "all" }, { max_deliver: 1 }])("does not promise to redeliver with %j", async (config) => {
    const { pool: create, queues } = await open();
    const pool = await create("q", config);
    await readOne(queues, pool);
    expect(queues.redelivers(pool)).toBe(false);
  });

  it("gives max_ack_pending as its cap, and advises against prefetching", async () => {
    const { pool: create, publish } = await open();
    const pool = await create("q", { max_ack_pending: 2, max_batch: 0 });
    await publish(pool, 5);
    expect(await read(pool)).toMatchObject({ ready: 5, cap: { tasks: 2 } });
    expect(await messages(pool)).toEqual([expect.stringContaining("max_batch")]);
  });

  it("counts failures in a stream of advisories", async () => {
    const { pool: create, publish, take, stream } = await open();
    const subjects = ["MAX_DELIVERIES", "MSG_TERMINATED"].map(
      (kind) => `$JS.EVENT.ADVISORY.CONSUMER.${kind}.${stream}.q`,
    );
    await nats.manager.streams.add({ name: "FAILED", subjects });
    const pool = { ...(await create()), deadLetterQueue: "FAILED" };
    await publish(pool, 1);
    (await take(pool)).terminate();
    await expect.poll(() => read(pool), { timeout: 60_000 }).toMatchObject({ inFlight: 0, failures: { held: 1 } });
  });

  it("needs only the right to ask about consumers, and says which right would show the age", async () => {
    const { pool: create, publish, poolOf } = await open();
    await publish(await create(), 1);
    const as = (password: string) =>
      poolOf("q", { url: `nats://reader:${encodeURIComponent(password)}@${nats.host}, ${nats.url}` });
    expect(await read(as(READER.password))).toMatchObject({ ready: 1, oldestReadyMs: undefined });
    expect(await messages(as(READER.password))).toEqual([expect.stringContaining("STREAM.MSG.GET")]);
    expect(await read(as(SECRET))).toEqual({
      kind: "unknown",
      cause: expect.stringMatching(/refused the credentials$/),
    });
  });

  it("is unknown for a consumer that its workers have yet to create, and for a name that is a wildcard", async () => {
    const { poolOf } = await open();
    expect(await read(poolOf("q"))).toEqual({ kind: "unknown", cause: expect.stringContaining("fallback: 1") });
    expect(await read({ ...poolOf("q"), queue: "a.>" })).toMatchObject({ cause: expect.stringContaining("no name") });
  });

  it.runIf(OPENSSL)("uses the TLS that a server offers, and checks the certificate against its address", async () => {
    const folder = tempFolder();
    selfSignedCertificate(folder);
    const tls = { cert_file: `${folder}/cert.pem`, key_file: `${folder}/key.pem` };
    const secured = await startNats([], { tls, allow_non_tls: true });
    onTestFinished(secured.stop);
    await secured.manager.streams.add({ name: "JOBS", subjects: ["jobs"] });
    await secured.manager.consumers.add("JOBS", { durable_name: "q", ack_policy: "explicit" });
    const source = { type: "nats", url: secured.url, stream: "JOBS" };
    expect((await read(poolSpec("q", { source }))).cause).toContain("self-signed certificate");
    const { config } = await configure({ pools: { q: { command: "true", cpu: 1, memory: 64, source } } });
    const { stdout } = await runCli(["snapshot", "--config", config], { env: { NODE_EXTRA_CA_CERTS: tls.cert_file } });
    expect(JSON.parse(stdout).pools).toMatchObject([{ ready: 0 }]);
  });

  it("gives up on a server that never answers", async () => {
    const { poolOf } = await open();
    const { host, sockets } = await serveTcp((socket) => socket.resume());
    expect(await read(poolOf("q", { url: `nats://${host}` }), { timeoutMs: 200 })).toMatchObject({
      cause: expect.stringContaining("did not answer within 200 ms"),
    });
    await waitFor("the connection to close", () => sockets.size === 0, 20_000);
  });

  it("is unknown while the server restarts, and read again afterwards", async () => {
    const { pool: create, publish, queues } = await open();
    const pool = await create();
    await publish(pool, 2);
    expect(await readOne(queues, pool)).toMatchObject({ ready: 2 });
    await nats.halt();
    expect(await readOne(queues, pool)).toMatchObject({ kind: "unknown" });
    nats.resume();
    await waitFor("the figures", async () => (await readOne(queues, pool)).ready === 2);
  });
});
