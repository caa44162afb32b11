import { rootCertificates } from "node:tls";
import type { Options } from "yargs";
import type { Settings } from "../config/settings.js";
import { MEGABYTE, readTextFile } from "../config/text-file.js";
import { listOf, parseHttpUrl } from "../config/values.js";
import { HttpClient, HttpError, type Reply, type RequestOptions } from "../http/client.js";
import { InputError, messageOf } from "../model/problems.js";
import type { Status } from "../scaler/api.js";
import { localUrl } from "../server/address.js";
import { publishedAddress } from "../state/daemon-address.js";
import { flagValue, type SettingsFlags, settingsFlags, settingsFrom } from "./settings-flags.js";

const PROBE_TIMEOUT_MS = 3000;

export const daemonFlags = {
  ...settingsFlags,
  url: {
    type: "string",
    requiresArg: true,
    coerce: flagValue("--url", listOf(parseHttpUrl)),
    describe: "The daemon's address, or several separated by commas",
    defaultDescription: "from the settings",
  },
} as const satisfies Record<string, Options>;

export interface DaemonFlags extends SettingsFlags {
  readonly url?: readonly string[] | undefined;
}

/** Talks to whichever of some daemons leads. */
export class DaemonClient {
  readonly #clients: readonly HttpClient[];
  #chosen: HttpClient | undefined;

  constructor(urls: readonly string[], { token, tls }: Partial<Settings["server"]> = {}) {
    const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
    const trust = tls && { ca: [readTextFile(tls.certFile, MEGABYTE), ...rootCertificates] };
    this.#clients = urls.map((url) => new HttpClient({ name: "the daemon", url, headers, tls: trust }));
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

function urlsIn({ server, stateDir, origin }: Settings): string[] {
  const { POOLWRIGHT_URL, POOLWRIGHT_URLS = POOLWRIGHT_URL } = process.env;
  const namesServer = origin.assignments.some(({ name }) => /^server\.(host|port|advertise-urls)$/.test(name));
  if (POOLWRIGHT_URLS && !namesServer) return flagValue("POOLWRIGHT_URL", listOf(parseHttpUrl))(POOLWRIGHT_URLS);
  const namesPort = server.port !== 0 && origin.assignments.some(({ name }) => name === "server.port");
  const own = (namesPort ? undefined : publishedAddress(stateDir)) ?? (server.port === 0 ? [] : localUrl(server));
  const urls = [...new Set([own, server.advertiseUrls].flat())];
  if (urls.length === 0) throw new Error(`no daemon is running on ${stateDir}`);
  return urls;
}

export function connectToDaemon(flags: DaemonFlags): DaemonClient {
  const settings = settingsFrom(flags);
  return new DaemonClient(flags.url?.length ? flags.url : urlsIn(settings), settings.server);
}

export async function withDaemon<T>(flags: DaemonFlags, use: (daemon: DaemonClient) => Promise<T>): Promise<T> {
  const daemon = connectToDaemon(flags);
  try {
    return await use(daemon);
  } finally {
    daemon.close();
  }
}
