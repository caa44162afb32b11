import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { isLoopback } from "../config/parsing/loopback.js";
import { isSameSecret, type WorkerCredentials, type WorkerIdentity } from "./credentials.js";
import { Refusal } from "./refusal.js";

declare module "fastify" {
  interface FastifyRequest {
    /** Set on the routes under `/v1/worker/`, and on no other. */
    worker: WorkerIdentity;
  }
}

export interface AccessOptions {
  /** The address that the server listens on. */
  readonly host: string;
  /** The operators' token. */
  readonly token?: string | undefined;
  /** Without them, as in a dry run, workers are sent on to the next daemon. */
  readonly credentials: WorkerCredentials | undefined;
}

const isRead = ({ method }: FastifyRequest): boolean => method === "GET" || method === "HEAD";

const presentedSecret = ({ headers }: FastifyRequest): string | undefined =>
  /^bearer +(\S.*)$/i.exec(headers.authorization ?? "")?.[1];

/** The dashboard's files hold no data, and the page itself asks for the token. */
const isPage = (route: string): boolean => route === "/" || route.startsWith("/assets/");

/** Workers may print anything, so their output is not for every user of this machine. */
const isConfidential = (route: string): boolean => route === "/api/logs";

function isFromAnotherSite(request: FastifyRequest): boolean {
  const { origin, host, "sec-fetch-site": site, "sec-fetch-dest": destination } = request.headers;
  if (site === undefined) return origin !== undefined && URL.parse(origin)?.host !== host?.toLowerCase();
  const followsLink = isRead(request) && destination === "document";
  return site !== "same-origin" && site !== "none" && !followsLink;
}

function authorizeOperator(request: FastifyRequest, reply: FastifyReply, options: AccessOptions): void {
  const { token, credentials } = options;
  const secret = presentedSecret(request);
  if (secret !== undefined && token !== undefined && isSameSecret(secret, token)) return;
  if (secret !== undefined && credentials?.verify(secret)) {
    throw new Refusal(403, "a worker's credential serves only the routes under /v1/worker/");
  }
  // A page whose name has been pointed at 127.0.0.1 counts as our own origin, but still sends its name as Host.
  const isLocal = isLoopback(options.host) && isLoopback(request.hostname);
  if (token === undefined) {
    if (isLocal) return;
    throw new Refusal(403, "without server.token, only requests addressed to localhost are served");
  }
  const route = request.routeOptions.url ?? "";
  if (isRead(request) && secret === undefined && ((isLocal && !isConfidential(route)) || isPage(route))) return;
  reply.header("www-authenticate", "Bearer");
  throw new Refusal(401, secret === undefined ? "this needs server.token" : "the token is not this daemon's");
}

function authorizeWorker(request: FastifyRequest, { credentials }: AccessOptions): void {
  if (!credentials) throw new Refusal(503, "this daemon serves no workers");
  const worker = credentials.verify(presentedSecret(request) ?? "");
  if (!worker)
    throw new Refusal(401, "this needs a worker's credential, the POOLWRIGHT_TOKEN that it was started with");
  request.worker = worker;
}

/** Guards every route, before its body is read. */
export function registerAccess(app: FastifyInstance, options: AccessOptions): void {
  app.decorateRequest("worker");
  app.addHook("onRequest", async (request, reply) => {
    // The matched route rather than the URL, which has many spellings.
    const route = request.routeOptions.url ?? "";
    if (route.startsWith("/v1/worker/")) return authorizeWorker(request, options);
    reply.headers({
      "cache-control": "no-store",
      "cross-origin-resource-policy": "same-origin",
      "x-content-type-options": "nosniff",
      "x-frame-options": "DENY",
    });
    if (isFromAnotherSite(request)) throw new Refusal(403, "pages of other sites may not use this API");
    if (route !== "/healthz") authorizeOperator(request, reply, options);
  });
}
