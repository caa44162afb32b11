import type { AddressInfo } from "node:net";
import { createSecureContext } from "node:tls";
import type { FastifyInstance } from "fastify";
import type { Settings } from "../../config/settings.js";
import { MEGABYTE, readTextFile, systemCause } from "../../config/text-file.js";
import { InputError, messageOf } from "../../model/problems.js";
import type { AppOptions } from "../../server/app.js";
import { WorkerCredentials } from "../../server/credentials.js";
import { derivedSigningKey, storedSigningKey } from "../../state/signing-key.js";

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

/** Gives the port that it has taken. With `orAnyPort`, one that is in use is no obstacle. */
export async function listen(app: FastifyInstance, server: Settings["server"], orAnyPort: boolean): Promise<number> {
  const { host, port } = server;
  try {
    await app.listen({ host, port });
    return (app.server.address() as AddressInfo).port;
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (isTaken && orAnyPort) return listen(app, { ...server, port: 0 }, false);
    throw new Error(`cannot listen on ${host}:${port}: ${systemCause(error)}; see server.host and server.port`);
  }
}
