import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createConnection } from "node:net";
import { unescape as decode } from "node:querystring";
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  errors,
  type NatsConnection,
  type TlsOptions,
} from "@nats-io/transport-node";
import { z } from "zod";
import { withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";
import { addressOf } from "../address.js";
import { parseJson, parseReply } from "../replies.js";
import { DEFAULT_PORT, type NatsSource, serversOf } from "./settings.js";

const OFFERS_TLS = /"tls_(required|available)":\s*true/;

const failure = z.object({ error: z.object({ err_code: z.number(), description: z.string() }) });

/** The server has refused one request. Others may still succeed. */
export class Refusal extends Error {
  /** JetStream's own code for the error. */
  readonly code: number | "forbidden";

  constructor(message: string, code: Refusal["code"]) {
    super(message);
    this.code = code;
  }
}

/** JetStream's API over one connection, opened on demand. It never retries: the next iteration tries again. */
export class JetStreamApi {
  readonly label: string;
  readonly #source: NatsSource;
  readonly #timeoutMs: number;
  #opening: Promise<NatsConnection> | undefined;

  constructor(source: NatsSource, timeoutMs: number) {
    this.label = `NATS at ${serversOf(source.url ?? "")
      .map(withoutSecrets)
      .join(", ")}`;
    this.#source = source;
    this.#timeoutMs = timeoutMs;
  }

  /** `subject` follows `$JS.API.` */
  async ask<T>(schema: z.ZodType<T>, subject: string, body?: object): Promise<T> {
    const reply = parseJson(z.unknown(), await this.#request(`$JS.API.${subject}`, body));
    const { error } = failure.safeParse(reply).data ?? {};
    if (error) throw new Refusal(`${this.label} answered ${subject}: ${error.description}`, error.err_code);
    return parseReply(schema, reply, this.label);
  }

  async close(): Promise<void> {
    const opening = this.#opening;
    this.#opening = undefined;
    await (await opening?.catch(() => undefined))?.close();
  }

  async #request(subject: string, body: object | undefined): Promise<string> {
    this.#opening ??= this.#open();
    const opening = this.#opening;
    try {
      const connection = await opening;
      return (await connection.request(subject, JSON.stringify(body), { timeout: this.#timeoutMs })).string();
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      if (cause instanceof errors.PermissionViolationError) {
        throw new Refusal(`${this.label} does not let the user ${cause.operation} to ${cause.subject}`, "forbidden");
      }
      if (this.#opening === opening) await this.close();
      throw new Error(`${this.label} ${this.#explain(cause)}`);
    }
  }

  #open(): Promise<NatsConnection> {
    const opening = this.#options().then(connect);
    const forget = (): void => {
      if (this.#opening === opening) this.#opening = undefined;
    };
    opening.then((connection) => connection.closed()).then(forget, () => {});
    return opening;
  }

  /** The client takes no credentials from a URL. Those of the first server hold for all. */
  async #options(): Promise<ConnectionOptions> {
    const { url = "", credentialsFile } = this.#source;
    const servers = serversOf(url).map((server) => new URL(server));
    const [user, pass] = [decode(servers[0]?.username ?? ""), decode(servers[0]?.password ?? "")];
    const { server, greeting } = await firstToGreet(servers, this.#timeoutMs);
    const usesTls = OFFERS_TLS.test(greeting) || servers.some(({ protocol }) => protocol === "tls:");
    // Without the host, the client checks the certificate of a server that it reaches by its IP address against `localhost`.
    const tls: TlsOptions & { host: string } = { host: addressOf(server.href, DEFAULT_PORT).host };
    return {
      servers: server.host,
      name: "poolwright",
      reconnect: false,
      timeout: this.#timeoutMs,
      ...(usesTls && { tls }),
      ...(pass ? { user, pass } : user && { token: user }),
      ...(credentialsFile && { authenticator: credsAuthenticator(await readFile(credentialsFile)) }),
    };
  }

  #explain(error: unknown): string {
    if (error instanceof errors.AuthorizationError) return "refused the credentials";
    if (error instanceof errors.NoRespondersError) return "has no JetStream for this account";
    if ((error as Error).name === "TimeoutError") return `did not answer within ${this.#timeoutMs} ms`;
    return `cannot be reached: ${messageOf(error)}`;
  }
}

/** The first server to speak, and what it said. The client itself would leave a socket open to one that stays silent. */
async function firstToGreet(servers: readonly URL[], timeoutMs: number): Promise<{ server: URL; greeting: string }> {
  const signal = AbortSignal.timeout(timeoutMs);
  const sockets = servers.map((server) => ({ server, socket: createConnection(addressOf(server.href, DEFAULT_PORT)) }));
  try {
    return await Promise.any(
      sockets.map(async ({ server, socket }) => ({ server, greeting: `${await once(socket, "data", { signal })}` })),
    );
  } catch (error) {
    throw signal.aborted ? signal.reason : (error as AggregateError).errors[0];
  } finally {
    for (const { socket } of sockets) socket.on("error", () => {}).destroy();
  }
}
