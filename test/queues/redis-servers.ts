import { join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { tempFolder } from "../support/files.js";
import { freePorts } from "../support/ports.js";
import { REDIS } from "../support/redis.js";
import { endService, startService } from "../support/service.js";
import { waitFor } from "../support/wait.js";

/** A server on loopback, until the current test ends. `lines` get its port, and the next one, which is free too. */
export async function startServer(lines: (port: number) => string[], { args = [], login = {} } = {}) {
  const port = await freePorts(2);
  const common = ["bind 127.0.0.1", `port ${port}`];
  const folder = tempFolder({ "redis.conf": `${[...common, ...lines(port)].join("\n")}\n` });
  const server = startService(REDIS, [join(folder, "redis.conf"), ...args], { cwd: folder });
  const options = { ...login, host: "127.0.0.1", port, maxRetriesPerRequest: null, retryStrategy: () => 50 };
  const client = new Redis(options).on("error", () => {});
  const stop = () => {
    client.disconnect();
    server.kill("SIGKILL");
    return endService(server);
  };
  onTestFinished(stop);
  await client.ping();
  return { port, host: `127.0.0.1:${port}`, client, stop };
}

const REPLICATING = ['save ""', "repl-diskless-sync-delay 0"];
const isInStep = (replica: Redis) => async () => /master_link_status:up/.test(await replica.info("replication"));

/** A master named `main`, its replica and one sentinel, with a password each. */
export async function startSentinel(passwords: { data: string; sentinel: string }) {
  const lines = [...REPLICATING, `requirepass ${passwords.data}`, `masterauth ${passwords.data}`];
  const login = { password: passwords.data };
  const master = await startServer(() => lines, { login });
  const replica = await startServer(() => [...lines, `replicaof 127.0.0.1 ${master.port}`], { login });
  await waitFor("the replica", isInStep(replica.client));
  const watch = [
    `requirepass ${passwords.sentinel}`,
    `sentinel monitor main 127.0.0.1 ${master.port} 1`,
    `sentinel auth-pass main ${passwords.data}`,
  ];
  const sentinel = await startServer(() => watch, { args: ["--sentinel"], login: { password: passwords.sentinel } });
  return { master, replica, sentinel };
}

/** Three masters, and a replica of the first, which has the slots up to 5460. */
export async function startCluster() {
  const lines = (port: number) => [...REPLICATING, "cluster-enabled yes", `cluster-port ${port + 1}`];
  const nodes = await Promise.all([0, 1, 2, 3].map(() => startServer(lines)));
  const [first, replica] = [nodes[0], nodes[3]];
  for (const [at, { client, port }] of nodes.entries()) {
    await client.cluster("SET-CONFIG-EPOCH", at + 1);
    if (at < 3) await client.cluster("ADDSLOTSRANGE", at * 5461, at * 5461 + 5460 + Number(at === 2));
    if (at > 0) await first.client.call("cluster", "meet", "127.0.0.1", port, port + 1);
  }
  const firstId = await first.client.cluster("MYID");
  await waitFor("the replica to join", () => replica.client.cluster("REPLICATE", `${firstId}`));
  await waitFor("the replica", isInStep(replica.client));
  for (const { client } of nodes) {
    await waitFor("the cluster", async () => /cluster_state:ok/.test(await client.cluster("INFO")));
  }
  return nodes;
}
