import { readdirSync, readFileSync } from "node:fs";
import type { AgentOptions } from "node:https";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { z } from "zod";
import { InputError, messageOf } from "../../../model/problems.js";

const DEFAULT_URL = "http://127.0.0.1:4646";

export interface NomadConnection {
  readonly url: string;
  /** Where workers without a template run, and where the lock and the state are kept. */
  readonly namespace: string;
  readonly region?: string | undefined;
  readonly token?: string | undefined;
  /** `user:password`, for a proxy in front of Nomad. */
  readonly httpAuth?: string | undefined;
  readonly tls?: AgentOptions | undefined;
}

type Environment = Readonly<Record<string, string | undefined>>;

type Overrides = { readonly [Key in "url" | "token" | "namespace" | "caFile"]?: string | undefined };

/** Reads the variables that Nomad's own command reads. The `cluster.*` settings win over them. */
export function nomadConnection(env: Environment, settings: Overrides = {}): NomadConnection {
  const url = settings.url ?? variable(env, "NOMAD_ADDR") ?? DEFAULT_URL;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    const source = settings.url ? "cluster.url" : "NOMAD_ADDR";
    throw new InputError(`${source} must be an http:// or https:// address, such as ${DEFAULT_URL}`);
  }
  const namespace = settings.namespace ?? variable(env, "NOMAD_NAMESPACE") ?? "default";
  if (!/^[a-zA-Z0-9-]{1,128}$/.test(namespace)) {
    const source = settings.namespace ? "cluster.namespace" : "NOMAD_NAMESPACE";
    throw new InputError(`${source} must name one namespace, in letters, digits and "-", not "${namespace}"`);
  }
  return {
    url,
    namespace,
    region: variable(env, "NOMAD_REGION"),
    token: settings.token ?? variable(env, "NOMAD_TOKEN"),
    httpAuth: variable(env, "NOMAD_HTTP_AUTH"),
    tls: /^https:/i.test(url) ? tlsOptions({ ...env, "cluster.ca-file": settings.caFile }) : undefined,
  };
}

function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

function tlsOptions(env: Environment): AgentOptions {
  const load = <T>(name: string, read: (path: string) => T): T | undefined => {
    const path = variable(env, name);
    try {
      return path === undefined ? undefined : read(path);
    } catch (error) {
      throw new InputError(`${name} cannot be read: ${messageOf(error)}`);
    }
  };
  const file = (path: string): Buffer => readFileSync(path);
  const folder = (path: string): Buffer[] => readdirSync(path).map((name) => file(join(path, name)));
  const ca = load("cluster.ca-file", file) ?? load("NOMAD_CACERT", file) ?? load("NOMAD_CAPATH", folder);
  const [cert, key] = [load("NOMAD_CLIENT_CERT", file), load("NOMAD_CLIENT_KEY", file)];
  if (!cert !== !key) throw new InputError("NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY must be set together");
  const skipVerify = z.stringbool().safeParse(variable(env, "NOMAD_SKIP_VERIFY") ?? "false");
  if (!skipVerify.success) throw new InputError("NOMAD_SKIP_VERIFY must be true or false");
  const servername = variable(env, "NOMAD_TLS_SERVER_NAME");
  try {
    const secureContext = createSecureContext({ ca, cert, key });
    return { secureContext, rejectUnauthorized: !skipVerify.data, ...(servername && { servername }) };
  } catch (error) {
    throw new InputError(
      `NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY are not a certificate and its key: ${messageOf(error)}`,
    );
  }
}
