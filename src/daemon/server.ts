import type { AddressInfo } from "node:net";
import { createSecureContext } from "node:tls";
import type { FastifyInstance } from "fastify";
import { MEGABYTE, readTextFile, systemCause } from "../config/parsing/text-file.js";
import type { Settings } from "../config/settings/settings.js";
import { InputError, messageOf } from "../model/problems.js";
import type { AppOptions } from "../server/app.js";
import { WorkerCredentials } from "../server/credentials.js";
import { publishedAddress } from "../state/daemon-address.js";
import { derivedSigningKey, storedSigningKey } from "../state/signing-key.js";

export function readTls({ tls }: Settings["server"]): AppOptions["tls"] {
  if (!tls) return undefined;
  const pair = { cert: readTextFile(tls.certFile, MEGABYTE), key: readTextFile(tls.keyFile, MEGABYTE) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new InputError(`${tls.certFile} and ${tls.keyFile} are not a certificate and its key: ${messageOf(error)}`);
  }
  return pair;
}

/** A standby must accept the leader's workers, so the key comes from a setting that they share where there is one. */
export async function credentialsFor({ server, tasks, cluster, stateDir }: Settings): Promise<WorkerCredentials> {
  // Without a token the server is on loopback, where anyone who could guess the URL is an operator anyway.
  const shared = server.token ?? (tasks.store.type === "postgres" ? tasks.store.url : undefined);
  return new WorkerCredentials(shared ? derivedSigningKey(shared, cluster.owner) : await storedSigningKey(stateDir));
}

/** In order of preference; 0 is any free one. */
export function portsToTry({ server, stateDir }: Settings, dryRun: boolean): number[] {
  if (dryRun) return [server.port, 0];
  // The workers of a daemon that was killed still call the port that it had taken.
  const earlier = server.port === 0 ? publishedAddress(stateDir) : undefined;
  return earlier ? [Number(new URL(earlier).port), 0] : [server.port];
}

/** Gives the port that it has taken. */
export async function listen(app: FastifyInstance, host: string, [port, ...others]: number[]): Promise<number> {
  try {
    await app.listen({ host, port });
    return (app.server.address() as AddressInfo).port;
  } catch (error) {
    if (others.length > 0) return listen(app, host, others);
    throw new Error(`cannot listen on ${host}:${port}: ${systemCause(error)}; see server.host and server.port`);
  }
}
