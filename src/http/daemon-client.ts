import { rootCertificates } from "node:tls";
import { InputError, messageOf } from "../model/problems.js";
import type { Status } from "../scaler/api.js";
import { HttpClient, HttpError, type Reply, type RequestOptions } from "./client.js";

const PROBE_TIMEOUT_MS = 3000;

export interface DaemonAccess {
  /** The operators' token. */
  readonly token?: string | undefined;
  /** PEM text, trusted beside the usual authorities. */
  readonly certificate?: string | undefined;
}

/** Talks to whichever of some daemons leads. */
export class DaemonClient {
  readonly #clients: readonly HttpClient[];
  #chosen: HttpClient | undefined;

  constructor(urls: readonly string[], { token, certificate }: DaemonAccess = {}) {
    const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
    const tls = certificate === undefined ? undefined : { ca: [certificate, ...rootCertificates] };
    this.#clients = urls.map((url) => new HttpClient({ name: "the daemon", url, headers, tls }));
  }

  /**
   * Sends a request once, so a stream may be its body. What the daemon refuses as bad input rejects with an
   * `InputError`, and all else with an `HttpError`, after which the next request looks for the leader again.
   */
  async request(method: string, path: string, options?: RequestOptions): Promise<Reply> {
    try {
      this.#chosen ??= await this.#findLeader();
      return await this.#chosen.request(method, path, options);
    } catch (error) {
      this.#chosen = undefined;
      throw error instanceof HttpError ? explained(error) : error;
    }
  }

  async status(): Promise<Status> {
    const { body } = await this.request("GET", "/api/status");
    if (!Array.isArray((body as Partial<Status> | null)?.pools)) throw new Error("what answered is not Poolwright");
    return body as Status;
  }

  close(): void {
    for (const client of this.#clients) client.close();
  }

  async #findLeader(): Promise<HttpClient> {
    let answered = this.#clients.length === 1 ? this.#clients[0] : undefined;
    const failures: string[] = [];
    for (const client of answered ? [] : this.#clients) {
      try {
        const { body } = await client.request("GET", "/healthz", { timeoutMs: PROBE_TIMEOUT_MS });
        if ((body as Partial<Status> | null)?.role === "leader") return client;
        answered ??= client;
      } catch (error) {
        failures.push(messageOf(error));
      }
    }
    if (!answered) throw new HttpError(failures.join("\n"));
    return answered;
  }
}

function explained(error: HttpError): Error {
  const { status, body } = error;
  if (status === undefined) {
    const hint = "Is `poolwright run` running? Name its settings with --config, or its address with --url.";
    return error.message.includes("ECONNREFUSED") ? new HttpError(`${error.message}\n${hint}`) : error;
  }
  const cause = (body as { error?: unknown } | null)?.error;
  if (typeof cause !== "string") return error;
  if ([400, 404, 409, 413, 422].includes(status)) return new InputError(cause);
  const hint = status === 401 ? ": give it in the settings, or in POOLWRIGHT_SERVER_TOKEN" : "";
  return new HttpError(`the daemon refused: ${cause}${hint}`, { status, body, headers: {} });
}
