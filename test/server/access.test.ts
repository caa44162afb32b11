import { describe, expect, it } from "vitest";
import { InputError } from "../../src/model/problems.js";
import { createApp } from "../../src/server/app.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { registerScalerRoutes } from "../../src/server/routes/scaler.js";

const TOKEN = "the-operators-token";
const credentials = new WorkerCredentials(Buffer.from("key"));
const credentialOf = (id: string) => credentials.issue({ id, pool: "a b", node: "n1" });
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** Requests are injected, so nothing listens on any address. */
function serve(options = {}, role = "leader") {
  const seen = { controls: [] as unknown[], drained: [] as string[], statuses: 0 };
  const scaler = {
    health: () => ({ role, warnings: ["the cluster cannot be read"] }),
    status() {
      seen.statuses++;
      return { role, warnings: ["the cluster cannot be read"], pools: [] };
    },
    snapshot: () => undefined,
    hasPill: (id: string) => id === "pilled",
    reportDrained: (id: string) => seen.drained.push(id),
    async control(control: { pool?: string }) {
      if (control.pool === "nope") throw new InputError("no such pool");
      seen.controls.push(control);
    },
  };
  const app = createApp({ host: "127.0.0.1", credentials, ...options });
  registerScalerRoutes(app, { scaler });
  app.get("/", async () => "page");
  const get = (url: string, headers = {}) => app.inject({ url, headers });
  const post = (url: string, payload?: object | string, headers = {}) =>
    app.inject({ method: "POST", url, payload, headers });
  /** The statuses of a read and of a write. */
  const statuses = async (headers = {}) => [
    (await get("/api/status", headers)).statusCode,
    (await post("/api/controls", { type: "pause" }, headers)).statusCode,
  ];
  return { seen, get, post, statuses };
}

it("answers health checks and workers without the status, which may cost a plan", async () => {
  const { get, post, seen } = serve();
  const worker = bearer(credentialOf("pilled"));
  expect((await get("/healthz")).json()).toEqual({ status: "ok", role: "leader" });
  expect((await get("/v1/worker/pill", worker)).json()).toEqual({ pill: true });
  await post("/v1/worker/drained", {}, worker);
  expect(seen).toMatchObject({ drained: ["pilled"], statuses: 0 });
});

describe("an operator", () => {
  it("needs no token on loopback where there is none", async () => {
    for (const host of ["localhost:7411", "127.0.0.1:7411", "[::1]:7411"]) {
      expect(await serve().statuses({ host })).toEqual([200, 200]);
    }
  });

  it("needs a token that is set for writing, but on loopback not for reading", async () => {
    const { statuses } = serve({ token: TOKEN });
    expect(await statuses()).toEqual([200, 401]);
    expect(await statuses(bearer(`${TOKEN}x`))).toEqual([401, 401]);
    expect(await statuses(bearer(TOKEN))).toEqual([200, 200]);
  });

  it("needs the token for all but the page and the health check on any other address", async () => {
    const { statuses, get } = serve({ host: "0.0.0.0", token: TOKEN });
    expect(await statuses({ host: "localhost" })).toEqual([401, 401]);
    expect(await statuses({ host: "scaler.example", ...bearer(TOKEN) })).toEqual([200, 200]);
    const paths = ["/", "/healthz", "/%61pi/status", "/unknown"];
    expect(await Promise.all(paths.map(async (path) => (await get(path)).statusCode))).toEqual([200, 200, 401, 401]);
  });
});

describe("another site's page", () => {
  it.each([
    { origin: "https://other.example" },
    { origin: "http://localhost:3000", host: "localhost:7411" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site", "sec-fetch-dest": "script" },
    { "sec-fetch-site": "same-site", "sec-fetch-dest": "empty" },
    { host: "rebound.example:7411", origin: "http://rebound.example:7411", "sec-fetch-site": "same-origin" },
    { host: "127.0.0.1.rebound.example" },
  ])("can neither read nor write with %j", async (headers) => {
    const { statuses, seen } = serve();
    expect([await statuses(headers), seen.controls]).toEqual([[403, 403], []]);
  });

  it("may link to the dashboard, but not post a form or frame it", async () => {
    const { statuses, get } = serve();
    expect(await statuses({ "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" })).toEqual([200, 403]);
    expect((await get("/")).headers["x-frame-options"]).toBe("DENY");
    expect(await statuses({ host: "localhost:7411", origin: "http://localhost:7411" })).toEqual([200, 200]);
  });
});

describe("a worker's credential", () => {
  it("serves its own pill and its own report", async () => {
    const { get, post, seen } = serve();
    expect((await get("/v1/worker/pill", bearer(credentialOf("pilled")))).json()).toEqual({ pill: true });
    expect((await get("/v1/worker/pill", bearer(credentialOf("other")))).json()).toEqual({ pill: false });
    await post("/v1/worker/drained", { id: "other" }, bearer(credentialOf("pilled")));
    expect(seen.drained).toEqual(["pilled"]);
  });

  it("serves nothing else", async () => {
    expect(await serve().statuses(bearer(credentialOf("w")))).toEqual([403, 403]);
  });

  it("is refused when missing, altered, another installation's, or the operators' token", async () => {
    const { get } = serve({ token: TOKEN });
    const [version, , signature] = credentialOf("w").split(".");
    const altered = [version, credentialOf("pilled").split(".")[1], signature].join(".");
    const foreign = new WorkerCredentials(Buffer.from("other")).issue({ id: "w", pool: "a", node: "n1" });
    for (const headers of [{}, ...[altered, foreign, TOKEN, ".."].map(bearer)]) {
      expect((await get("/v1/worker/pill", headers)).statusCode).toBe(401);
    }
  });
});

describe("the routes", () => {
  it("answer 503 on a standby and in a dry run, so that workers and commands try the next daemon", async () => {
    for (const { get, statuses } of [serve({}, "standby"), serve({ credentials: undefined }, "dry-run")]) {
      expect(await statuses()).toEqual([200, 503]);
      expect((await get("/v1/worker/pill", bearer(credentialOf("w")))).statusCode).toBe(503);
    }
  });

  it("refuse a malformed URL in the form of every error", async () => {
    const reply = await serve().get("/api/%zz");
    expect([reply.statusCode, reply.json()]).toEqual([400, { error: expect.stringContaining("not a valid url") }]);
  });

  it("say why there is no snapshot", async () => {
    const reply = await serve().get("/api/snapshot");
    expect([reply.statusCode, reply.json().error]).toEqual([503, expect.stringContaining("cannot be read")]);
  });

  it.each([
    [{ type: "roll", pool: "nope" }, 400, "no such pool"],
    [{ type: "pause", pol: "a" }, 400, "pol"],
    [{ type: "pin", pool: "a", workers: -1, untilMs: 1 }, 400, "workers"],
    ["{", 400, "JSON"],
    [`"${"x".repeat(2 ** 20)}"`, 413, "limit of 1048576 bytes"],
  ])("refuse a bad control, case %#", async (body, status, cause) => {
    const { post, seen } = serve();
    const reply = await post("/api/controls", body, { "content-type": "application/json" });
    expect([reply.statusCode, reply.json(), seen.controls]).toEqual([
      status,
      { error: expect.stringContaining(cause) },
      [],
    ]);
  });
});
