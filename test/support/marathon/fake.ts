import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { linkOwnPrograms } from "../../../src/clusters/local/environment.js";
import { tempFolder } from "../files.js";
import { type Answer, MarathonApi } from "./marathon-api.js";
import { MesosApi } from "./mesos-api.js";
import { World, type WorldOptions } from "./world.js";

const STEP_MS = 25;

export interface FakeOptions extends WorldOptions {
  /** The test calls `world.step()` itself. */
  manual?: boolean;
  mesosLagMs?: number;
  maxDeployments?: number;
  /** The Authorization header that each service demands. */
  authorization?: { marathon: string; mesos: string };
  /** Serve under DC/OS's path prefixes. */
  dcos?: boolean;
}

/** Happens once, to the next request whose method and path begin with `request`. */
export interface Fault {
  request: string;
  /** Sent in place of the true answer. Without it the connection is cut. */
  answer?: Answer;
  /** The request takes effect all the same. */
  applied?: boolean;
}

type Handler = (method: string, path: string, query: URLSearchParams, body: string) => Answer;

/** A Marathon and two Mesos masters on loopback, whose tasks are real processes. All end with the current test. */
export async function startFakeMarathon(options: FakeOptions) {
  const cwd = tempFolder();
  linkOwnPrograms(join(cwd, "bin"));
  const world = new World(options, { cwd, path: [join(cwd, "bin"), process.env.PATH].join(delimiter) });
  const marathon = new MarathonApi(world, options.maxDeployments);
  const mesos = new MesosApi(world, options.mesosLagMs);
  const faults: Fault[] = [];
  const requests: string[] = [];

  async function serve(service: "marathon" | "mesos", handle: Handler) {
    const prefix = options.dcos ? { marathon: "/service/marathon", mesos: "/mesos" }[service] : "";
    const answer = (request: IncomingMessage, body: string): Answer | undefined => {
      const { pathname, searchParams } = new URL(request.url, "http://fake");
      if (!pathname.startsWith(prefix)) return [404];
      if (request.headers.authorization !== options.authorization?.[service]) return [401];
      const path = pathname.slice(prefix.length);
      requests.push(`${request.method} ${path}`);
      const index = faults.findIndex((fault) => requests.at(-1).startsWith(fault.request));
      const [fault] = index < 0 ? [] : faults.splice(index, 1);
      const truth = !fault || fault.applied ? handle(request.method, path, searchParams, body) : undefined;
      return fault ? fault.answer : truth;
    };
    const server = createServer(async (request, response) => {
      const [status, body, headers] = answer(request, await text(request).catch(() => "")) ?? [];
      if (!status) response.destroy();
      else response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
  }

  const url = await serve("marathon", (...request) => marathon.answer(...request));
  const mesosUrl = await serve("mesos", (_, path) => (path === "/master/slaves" ? [200, mesos.agents()] : [404]));
  const followerUrl = await serve("mesos", (_, path) => [
    307,
    undefined,
    { location: `//${new URL(mesosUrl).host}${path}` },
  ]);
  const stepper = setInterval(() => {
    if (!options.manual) world.step();
    mesos.observe();
  }, STEP_MS);
  onTestFinished(() => {
    clearInterval(stepper);
    return world.stop();
  });

  /** Calls Marathon as another of its users would, without HTTP. */
  function call(method: string, pathAndQuery: string, body: unknown = "") {
    const { pathname, searchParams } = new URL(pathAndQuery, "http://fake");
    const json = typeof body === "string" ? body : JSON.stringify(body);
    const [status, answer] = marathon.answer(method, pathname, searchParams, json);
    return { status, body: JSON.parse(JSON.stringify(answer)) };
  }
  return { url, mesosUrl, followerUrl, world, mesos, faults, requests, call };
}
