import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { HttpClient, HttpError, hasStatus, type Reply, type RequestOptions } from "../../../http/client.js";
import { fetchCredentials } from "./credentials.js";
import type { Connection } from "./kubeconfig.js";
import type { List } from "./objects.js";

const PAGE_SIZE = 500;
/** Watches and followed logs each keep one. */
const MAX_SOCKETS = 256;
/** The longest that one call waits in all because the server says that it is busy. */
const MAX_BUSY_WAIT_S = 10;

const API_OF = {
  pods: "/api/v1",
  secrets: "/api/v1",
  configmaps: "/api/v1",
  deployments: "/apis/apps/v1",
  leases: "/apis/coordination.k8s.io/v1",
  horizontalpodautoscalers: "/apis/autoscaling/v2",
  scaledobjects: "/apis/keda.sh/v1alpha1",
  poddisruptionbudgets: "/apis/policy/v1",
};
export type Resource = keyof typeof API_OF;

interface Session {
  readonly client: HttpClient;
  readonly fingerprint: string;
  untilMs: number;
}

/** Requests to the API server, with credentials that rotate and retries for a server that is busy. */
export class KubeApi {
  readonly namespace: string;
  readonly #connection: Connection;
  #session: Session | undefined;
  #renewal: Promise<Session> | undefined;
  /** The client of the last credentials, whose requests and watches may still be open. */
  #retired: HttpClient | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.namespace = connection.namespace;
  }

  /** Of a collection or an object in our namespace. */
  path(resource: Resource, name?: string): string {
    const collection = `${API_OF[resource]}/namespaces/${encodeURIComponent(this.namespace)}/${resource}`;
    return name === undefined ? collection : `${collection}/${encodeURIComponent(name)}`;
  }

  async send<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    return (await this.#request(method, path, options)).body as T;
  }

  /** `undefined` if there is no such object. */
  async find<T>(path: string, options: RequestOptions = {}): Promise<T | undefined> {
    const { status, body } = await this.#request("GET", path, { ...options, accept: [404] });
    return status === 404 ? undefined : (body as T);
  }

  patch<T>(path: string, body: object): Promise<T> {
    return this.send("PATCH", path, { body, headers: { "content-type": "application/strategic-merge-patch+json" } });
  }

  async *pages<T>(path: string, fieldSelector?: string): AsyncGenerator<List<T>> {
    let next: string | undefined;
    do {
      const query = { limit: PAGE_SIZE, continue: next, fieldSelector };
      const page = await this.send<List<T>>("GET", path, { query });
      if (!Array.isArray(page?.items)) throw new Error(`the answer to GET ${path} is not a Kubernetes list`);
      yield page;
      next = page.metadata.continue;
    } while (next);
  }

  /** Empty where the cluster does not know the resource. */
  async list<T>(resource: Resource, fieldSelector?: string): Promise<T[]> {
    const items: T[] = [];
    try {
      for await (const page of this.pages<T>(this.path(resource), fieldSelector)) items.push(...page.items);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    return items;
  }

  close(): void {
    this.#retired?.close();
    this.#session?.client.close();
  }

  async #request(method: string, path: string, options: RequestOptions): Promise<Reply> {
    const accept = [429, ...(options.accept ?? [])];
    let [mayRenew, waitedS] = [true, 0];
    for (;;) {
      const session = await this.#currentSession();
      try {
        const reply = await session.client.request(method, path, { ...options, accept });
        if (reply.status === 429) throw new Busy(session.client.label, reply);
        return reply;
      } catch (error) {
        if (error instanceof HttpError && error.body instanceof Readable) error.body.destroy();
        if (mayRenew && hasStatus(error, 401)) {
          [mayRenew, session.untilMs] = [false, 0];
        } else if (error instanceof Busy && waitedS + error.retryAfterS <= MAX_BUSY_WAIT_S) {
          waitedS += error.retryAfterS;
          await sleep(error.retryAfterS * 1000, undefined, { signal: options.signal });
        } else {
          throw error;
        }
      }
    }
  }

  async #currentSession(): Promise<Session> {
    if (this.#session && Date.now() < this.#session.untilMs) return this.#session;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #renew(): Promise<Session> {
    const { untilMs, ...credentials } = await fetchCredentials(this.#connection);
    const fingerprint = JSON.stringify(credentials);
    if (this.#session?.fingerprint === fingerprint) return Object.assign(this.#session, { untilMs });
    const { url, serverName, insecure } = this.#connection;
    const { token, ...certificates } = credentials;
    const client = new HttpClient({
      name: "Kubernetes",
      url,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      tls: { ...certificates, ...(serverName && { servername: serverName }), rejectUnauthorized: !insecure },
      maxSockets: MAX_SOCKETS,
    });
    this.#retired?.close();
    this.#retired = this.#session?.client;
    this.#session = { client, fingerprint, untilMs };
    return this.#session;
  }
}

class Busy extends HttpError {
  readonly retryAfterS: number;

  constructor(server: string, reply: Reply) {
    super(`${server} answered 429: it has too many requests`, reply);
    this.retryAfterS = Math.max(1, Number(reply.headers["retry-after"]) || 0);
  }
}
