import { describe, expect, it, vi } from "vitest";
import { poolSpec } from "../contracts/pool-spec.js";
import { SECRET } from "../contracts/queues.js";
import { waitFor } from "../support/wait.js";
import { openRouter, readOne, serveHttp, serveTcp } from "./servers.js";

const LISTING = '{"queues":[{"name":"remote","ready":3,"inFlight":0}]}';

function embedded() {
  return {
    figures: async (queues) => queues.map(() => ({ kind: "known", ready: 7, inFlight: 0 })),
    workerEnded: vi.fn(),
    close: vi.fn(),
  };
}
const local = poolSpec("local");
const remote = (type, url) => poolSpec("remote", { source: { type, url, kind: "list" } });

describe("the router", () => {
  it("closes a source that no pool uses any more, but never the embedded one", async () => {
    const { host, sockets } = await serveHttp((_, response) => response.end(LISTING));
    const own = embedded();
    const router = openRouter({ tasks: own });
    const readings = await router.read([local, remote("http", `http://${host}`)]);
    expect(Object.fromEntries(readings)).toMatchObject({ local: { ready: 7 }, remote: { ready: 3 } });
    expect(sockets.size).toBe(1);
    await router.read([]);
    await waitFor("the connection to close", () => sockets.size === 0, 4_000);
    await router.workerEnded("w1", "killed");
    expect(own.workerEnded).toHaveBeenCalledWith("w1", "killed");
    expect(own.close).not.toHaveBeenCalled();
  });

  it("stops waiting for a source that failed and now hangs, and takes it back once it answers", async () => {
    const held = [];
    let respond = (response) => response.writeHead(500).end();
    const { host } = await serveHttp((_, response) => respond(response));
    const [router, pool] = [openRouter({ timeoutMs: 600_000 }), remote("http", `http://${host}`)];
    await router.read([pool]);
    respond = (response) => held.push(response);
    for (let i = 0; i < 3; i++) expect(await readOne(router, pool)).toMatchObject({ kind: "unknown" });
    await waitFor("the request", () => held.length > 0);
    expect(held).toHaveLength(1);
    respond = (response) => response.end(LISTING);
    respond(held[0]);
    await waitFor("figures", async () => (await readOne(router, pool)).kind === "known");
  });

  it.each([
    ["rabbitmq", `amqp://me:${SECRET}@127.0.0.1:1`, /management API/],
    ["redis", undefined, /source.url is missing/],
    ["redis", `redis://localhost:1/${SECRET}@127.0.0.1`, /database's number/],
    ["http", SECRET, /must be a URL/],
    ["embedded", undefined, /not running/],
  ])("says what a source of type %s lacks", async (type, url, cause) => {
    const problems = await openRouter().check([remote(type, url)]);
    expect(problems).toEqual([{ severity: "error", message: expect.stringMatching(cause) }]);
    expect(problems[0].message).not.toContain(SECRET);
  });
});

const http = (body) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`;
const MISBEHAVIOURS = {
  "says nothing": () => {},
  "hangs up": (socket) => socket.destroy(),
  trickles: (socket) => socket.write("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n["),
  "sends noise": (socket) => socket.write("\x00\xff\x13 noise\r\n"),
  "sends a web page": (socket) => socket.end(http("<html>Please sign in</html>")),
  "sends other JSON": (socket) => socket.end(http('{"items":[]}')),
  "says OK to everything": (socket) => socket.write("+OK\r\n".repeat(3)),
};

describe.each(["rabbitmq", "redis", "http"])("a %s source", (type) => {
  it.each(Object.keys(MISBEHAVIOURS))("that %s is unknown, alone, and keeps no connection", async (name) => {
    const { host, sockets } = await serveTcp((socket) => socket.on("data", () => MISBEHAVIOURS[name](socket)));
    const router = openRouter({ tasks: embedded(), timeoutMs: 150 });
    const pool = remote(type, `${type === "redis" ? "redis" : "http"}://me:${SECRET}@${host}`);
    const readings = await router.read([pool, local]);
    expect(readings.get("remote")).toEqual({ kind: "unknown", cause: expect.stringContaining(host) });
    expect(JSON.stringify(readings.get("remote"))).not.toContain(SECRET);
    expect(readings.get("local")).toMatchObject({ ready: 7 });
    await router.close();
    await waitFor("connections to close", () => sockets.size === 0);
  });
});
