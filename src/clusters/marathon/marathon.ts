import { z } from "zod";
import { type HttpClient, hasStatus, type Reply, type RequestOptions } from "../../http/client.js";
import { type Access, connect, send } from "./connection.js";
import { amount, listOf, parseReply } from "./replies.js";

const text = z.string().nullish();

const appSchema = z.object({
  id: z.string(),
  instances: z.number().nullish(),
  cpus: amount,
  mem: amount,
  gpus: amount,
  labels: z.record(z.string(), z.string()).nullish(),
  tasks: listOf(z.object({ state: text, startedAt: text })),
  tasksRunning: amount,
  lastTaskFailure: z.object({ state: text, message: text }).nullish(),
});

const launchSchema = z.object({
  app: z.object({ id: z.string() }).nullish(),
  delay: z.object({ timeLeftSeconds: z.number().nullish(), overdue: z.boolean().nullish() }).nullish(),
  processedOffersSummary: z
    .object({ rejectSummaryLastOffers: listOf(z.object({ reason: z.string(), declined: amount })) })
    .nullish(),
});

export const appsSchema = z.object({ apps: z.array(appSchema) });
export const queueSchema = z.object({ queue: z.array(launchSchema) });
export const deploymentsSchema = z.array(z.object({ affectedApps: listOf(z.string()) }));

export type App = z.output<typeof appSchema>;
/** An app that lacks its task: it waits for an offer, or is in backoff. A pod's has no `app`. */
export type QueuedLaunch = z.output<typeof launchSchema>;
export type Deployment = z.output<typeof deploymentsSchema>[number];

/** The calls of Marathon's REST API that we use. Any Marathon will do: one that does not lead passes them on. */
export class Marathon {
  readonly #http: HttpClient;

  constructor(url: string, access: Access) {
    this.#http = connect("Marathon", url, access);
  }

  /** `id` matches any part of an app's id. */
  async apps(filter: { readonly label: string; readonly id?: string }): Promise<App[]> {
    const path = "/v2/apps?embed=apps.tasks&embed=apps.counts&embed=apps.lastTaskFailure";
    return parseReply(appsSchema, (await this.#send("GET", path, { query: filter })).body, this.#http, "apps").apps;
  }

  async hasApp(id: string): Promise<boolean> {
    const { body } = await this.#send("GET", "/v2/apps", { query: { id } });
    return parseReply(appsSchema, body, this.#http, "apps").apps.some((app) => app.id === id);
  }

  /** Where a proxy hides the queue, a worker that waits counts as starting. */
  async queue(): Promise<QueuedLaunch[]> {
    const { status, body } = await this.#send("GET", "/v2/queue", { accept: [404] });
    return status === 404 ? [] : parseReply(queueSchema, body, this.#http, "queued apps").queue;
  }

  /** Where a proxy hides them, only Marathon's own limit paces our writes. */
  async deployments(): Promise<Deployment[]> {
    const { status, body } = await this.#send("GET", "/v2/deployments", { accept: [404] });
    return status === 404 ? [] : parseReply(deploymentsSchema, body, this.#http, "deployments");
  }

  async create(definition: object): Promise<void> {
    await this.#write("POST", "/v2/apps", { body: definition });
  }

  /** Forced, because an app is locked until its task runs. */
  async delete(appId: string): Promise<void> {
    await this.#write("DELETE", `/v2/apps${appId}`, { query: { force: true }, accept: [404] });
  }

  close(): void {
    this.#http.close();
  }

  #send(method: string, path: string, options?: RequestOptions): Promise<Reply> {
    return send(this.#http, "cluster.url", method, path, options);
  }

  async #write(method: string, path: string, options: RequestOptions): Promise<void> {
    try {
      await this.#send(method, path, options);
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      throw new Error(`${error.message} (too many deployments are open, or we may not change this app)`);
    }
  }
}
