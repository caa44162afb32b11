import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent, type AgentOptions as TlsOptions } from "node:https";
import { createRequire } from "node:module";
import { unescape as decode } from "node:querystring";
import type { AxiosInstance, AxiosStatic } from "axios";
import { messageOf } from "../model/problems.js";

// Its CommonJS build is one file and loads much faster, which every worker's start and every `once` pays for.
// A daemon that calls no service does not load it at all.
const axios = (): AxiosStatic => createRequire(import.meta.url)("axios");

const DEFAULT_TIMEOUT_MS = 10_000;
/** RabbitMQ closes an idle connection after 5 s, unannounced, and a request that is sent just then is lost. */
const IDLE_CONNECTION_MS = 4000;
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const QUOTED_BODY_LENGTH = 300;
/** Hiding a shorter one would garble every word that holds it. */
const MIN_SECRET_LENGTH = 4;

export interface ClientOptions {
  /** The service, as messages call it. */
  readonly name: string;
  /** A user and password in it are sent as Basic authentication. */
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly tls?: TlsOptions | undefined;
  readonly timeoutMs?: number | undefined;
  readonly maxSockets?: number | undefined;
}

export interface RequestOptions {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>> | undefined;
  /** An object is sent as JSON; a buffer or stream as it is. */
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Statuses besides 2xx that the caller handles itself. */
  readonly accept?: readonly number[] | undefined;
  readonly responseType?: "arraybuffer" | "stream" | undefined;
  readonly timeoutMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, unknown>>;
  /** Parsed where it is JSON. The caller validates it. */
  readonly body: unknown;
}

/** Holds nothing of the request, so it is safe to log. `status` is unset when no reply came. */
export class HttpError extends Error {
  override readonly name = "HttpError";
  readonly status: number | undefined;
  readonly body: unknown;

  constructor(message: string, reply?: Reply) {
    super(message);
    this.status = reply?.status;
    this.body = reply?.body;
  }
}

export function hasStatus(error: unknown, status: number): error is HttpError {
  return error instanceof HttpError && error.status === status;
}

/** No login looks like this, so a later @ belongs to the path, as in a package's name. */
const BEGINS_WITH_DOMAIN = /^\w+:\/\/[\w-]+(\.[\w-]+)+\//;

/** A URL as it may be shown: without user, password or query. */
export function withoutSecrets(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed?.host) return "(not a URL)";
  const { protocol, host, pathname, search, hash } = parsed;
  // In `me:12/abc@db` the user passes for the host, and the password for the port and the path.
  const mayShowPassword = (pathname + hash).includes("@") || /^[^=]*@/.test(search);
  if (mayShowPassword && !BEGINS_WITH_DOMAIN.test(url))
    return `${protocol}//… (an @ follows its host: percent-encode any / ? # in its password)`;
  return `${protocol}//${host}${pathname.replace(/\/$/, "")}`;
}

/** axios without its traps: a deadline for the whole reply, no proxy, no redirects, no credentials in errors. */
export class HttpClient {
  /** The service and its address, for messages. */
  readonly label: string;
  readonly #agent: HttpAgent;
  readonly #axios: AxiosInstance;
  readonly #timeoutMs: number;
  readonly #secrets: readonly string[];

  constructor({ name, url, headers, tls, timeoutMs = DEFAULT_TIMEOUT_MS, maxSockets = 8 }: ClientOptions) {
    const pooling = { keepAlive: true, timeout: IDLE_CONNECTION_MS, maxSockets };
    this.label = `${name} at ${withoutSecrets(url)}`;
    this.#timeoutMs = timeoutMs;
    this.#secrets = secretsOf(url, headers);
    this.#agent = /^https:/i.test(url) ? new HttpsAgent({ ...pooling, ...tls }) : new HttpAgent(pooling);
    this.#axios = axios().create({
      baseURL: url,
      allowAbsoluteUrls: false,
      headers: { ...headers },
      httpAgent: this.#agent,
      httpsAgent: this.#agent,
      proxy: false,
      maxRedirects: 0,
      validateStatus: null,
    });
  }

  /** `path` is already escaped. Rejects with an `HttpError`. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<Reply> {
    const reply = await this.#send(method, path, options);
    if ((reply.status >= 200 && reply.status < 300) || options.accept?.includes(reply.status)) return reply;
    const body = options.responseType === "stream" ? "" : quoted(reply.body, this.#secrets);
    throw new HttpError(`${this.label} answered ${reply.status} to ${method} ${path}${body && `: ${body}`}`, reply);
  }

  close(): void {
    this.#agent.destroy();
  }

  async #send(method: string, path: string, options: RequestOptions): Promise<Reply> {
    const timeoutMs = options.timeoutMs ?? this.#timeoutMs;
    const abort = new AbortController();
    const giveUp = (): void => abort.abort();
    const timer = setTimeout(giveUp, timeoutMs);
    // Not `AbortSignal.any`: on Node 20 it leaks for as long as the caller's signal lives.
    options.signal?.addEventListener("abort", giveUp);
    try {
      options.signal?.throwIfAborted();
      const { status, headers, data } = await this.#axios.request({
        method,
        url: path,
        params: options.query,
        data: options.body,
        headers: { ...options.headers },
        signal: abort.signal,
        maxContentLength: options.responseType === "stream" ? -1 : MAX_RESPONSE_BYTES,
        ...(options.responseType && { responseType: options.responseType }),
      });
      return { status, headers, body: data };
    } catch (error) {
      if (options.signal?.aborted) throw new HttpError(`the request to ${this.label} was cancelled`);
      if (abort.signal.aborted) throw new HttpError(`${this.label} did not answer within ${timeoutMs} ms`);
      const cause = messageOf(error) || (axios().isAxiosError(error) && error.code);
      throw new HttpError(`${this.label} cannot be reached: ${cause}`);
    } finally {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", giveUp);
    }
  }
}

/** Each credential as it is written and as it is sent, the longest first. */
function secretsOf(url: string, headers: ClientOptions["headers"] = {}): string[] {
  const { username = "", password = "" } = URL.parse(url) ?? {};
  const basic = Buffer.from(decode(`${username}:${password}`)).toString("base64");
  const tokens = Object.entries(headers)
    .filter(([name]) => /authorization|token/i.test(name))
    .map(([, value]) => value.replace(/^(Basic |Bearer |token=)/, ""));
  return [...(password ? [basic, password, decode(password)] : []), ...tokens]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
}

/** Error pages often echo the request. */
function quoted(body: unknown, secrets: readonly string[]): string {
  const text = typeof body === "string" || Buffer.isBuffer(body) ? body.toString() : (JSON.stringify(body) ?? "");
  const safe = secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
  return safe.slice(0, QUOTED_BODY_LENGTH).replace(/\s+/g, " ").trim();
}
