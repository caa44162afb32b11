import type { z } from "zod";
import { HttpClient, HttpError, hasStatus, type Reply, type RequestOptions } from "../../../http/client.js";
import { validate } from "../../../model/validation.js";
import type { NomadConnection } from "./connection.js";

/** A job's address. */
export interface JobRef {
  readonly ID: string;
  readonly Namespace: string;
}

/** Nomad's HTTP API. A request goes to the connection's namespace unless its query names another. */
export class NomadApi {
  readonly namespace: string;
  readonly label: string;
  /** The token is a JSON Web Token, which Nomad gives to a task. */
  readonly usesWorkloadIdentity: boolean;
  readonly #region: string | undefined;
  readonly #client: HttpClient;

  constructor({ url, namespace, region, token, httpAuth, tls }: NomadConnection) {
    const headers = {
      ...(token && { "X-Nomad-Token": token }),
      ...(httpAuth && { Authorization: `Basic ${Buffer.from(httpAuth).toString("base64")}` }),
    };
    this.#client = new HttpClient({ name: "Nomad", url, headers, tls });
    this.#region = region;
    this.usesWorkloadIdentity = token?.split(".").length === 3;
    this.namespace = namespace;
    this.label = this.#client.label;
  }

  send(method: string, path: string, options: RequestOptions = {}): Promise<Reply> {
    const query = { region: this.#region, namespace: this.namespace, ...options.query };
    return this.#client.request(method, path, { ...options, query });
  }

  async get<T>(schema: z.ZodType<T>, path: string, query?: RequestOptions["query"]): Promise<T> {
    return this.parse(schema, await this.send("GET", path, { query }), path);
  }

  /** A `filter` only saves traffic, and is dropped where it is refused. So the caller must cope with the whole list. */
  async list<T>(schema: z.ZodType<T[]>, path: string, query: RequestOptions["query"] = {}): Promise<T[]> {
    try {
      return await this.get(schema, path, query);
    } catch (error) {
      if (!query.filter || !hasStatus(error, 400)) throw error;
      return this.get(schema, path, { ...query, filter: undefined });
    }
  }

  /** `undefined` when there is no such thing. */
  async find<T>(schema: z.ZodType<T>, path: string, query?: RequestOptions["query"]): Promise<T | undefined> {
    const reply = await this.send("GET", path, { query, accept: [404] });
    return reply.status === 404 ? undefined : this.parse(schema, reply, path);
  }

  parse<T>(schema: z.ZodType<T>, reply: Reply, path: string): T {
    const refuse = (problem: string): Error =>
      new Error(`${this.label} gave a reply to ${path} that is not Nomad's (${problem})`);
    return validate(schema, reply.body, refuse);
  }

  close(): void {
    this.#client.close();
  }
}

export function jobPath({ ID }: Pick<JobRef, "ID">, rest = ""): string {
  return `/v1/job/${encodeURIComponent(ID)}${rest}`;
}

/** Namespaces hold no `/`, so this is unique. */
export function jobKey(namespace: string, id: string): string {
  return `${namespace}/${id}`;
}

export function isDenied(error: unknown): boolean {
  return hasStatus(error, 403);
}

/** Nomad tells most refusals apart only by their text. */
export function says(error: unknown, text: RegExp): boolean {
  return error instanceof HttpError && typeof error.body === "string" && text.test(error.body);
}
