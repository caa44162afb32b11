import { describe, expect, it, onTestFinished } from "vitest";
import { SECRET } from "../contracts/queues.js";
import { startDaemon } from "../support/daemon.js";
import { REDIS, startRedis } from "../support/redis.js";
import { waitFor } from "../support/wait.js";
import { serveHttp } from "./servers.js";

describe.skipIf(!REDIS)("a daemon whose sources fail", () => {
  it("says each cause once, holds the pools concerned, scales the others and leaks no connection", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    await redis.client.lpush("steady", ...Array(20).fill("task"));
    const service = { ready: 1, polls: 0 };
    const { host } = await serveHttp((_, response) => {
      service.polls++;
      response.end(JSON.stringify({ queues: [{ name: "other", ready: service.ready, inFlight: 0 }] }));
    });
    const pool = (fields) => ({ command: ["sleep", "600"], cpu: 1, memory: 64, ...fields });
    const wrongPassword = { url: redis.url.replace("//", `//nobody:${SECRET}@`) };
    const daemon = await startDaemon({
      settings: {
        "cluster.local-nodes": "n1 cpu=16 memory=16GB",
        "queues.type": "redis",
        "queues.url": redis.url,
        "queues.kind": "list",
      },
      pools: {
        steady: pool({ max: 8 }),
        absent: pool({ source: { kind: "stream" } }),
        locked: pool({ source: wrongPassword }),
        fallback: pool({ source: wrongPassword, fallback: 1 }),
        other: pool({ source: { type: "http", url: `http://${host}` }, taskTime: "1h" }),
      },
    });
    const workersOf = async (name) =>
      (await daemon.get("/api/snapshot")).workers.filter(({ pool }) => pool === name).map(({ id }) => id);
    const sizes = async () =>
      (await Promise.all(["steady", "absent", "locked", "fallback", "other"].map(workersOf)))
        .map((ids) => ids.length)
        .join();
    await waitFor("the first workers", async () => (await sizes()) === "8,0,0,1,1");
    const before = await workersOf("steady");

    const said = (cause) =>
      daemon.logs().filter(({ msg }) => /figures are unknown/.test(msg) && cause.test(msg)).length;
    await waitFor("some iterations", () => service.polls >= 10);
    expect([said(/refused the user name or password/), said(/no stream "absent"/)]).toEqual([1, 1]);

    await redis.halt();
    Object.assign(service, { ready: 3, polls: 0 });
    await waitFor("the other pool to grow", async () => service.polls >= 20 && (await sizes()) === "8,0,0,1,3");
    expect(said(/ECONNREFUSED/)).toBe(1);
    expect(JSON.stringify(await daemon.status())).toContain("cannot be reached");

    await redis.resume();
    await waitFor("figures again", async () => (await daemon.pool("steady")).ready === 20);
    expect(await workersOf("steady")).toEqual(before);
    const connections = async () => `${await redis.client.client("LIST")}`.trim().split("\n").length;
    await waitFor("only the test's connection and the daemon's", async () => (await connections()) === 2);
    expect(daemon.output.stderr).not.toContain(SECRET);
  });
});
