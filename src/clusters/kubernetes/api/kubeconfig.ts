import { statSync } from "node:fs";
import { isIPv6 } from "node:net";
import { delimiter, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { flag } from "../../../config/parsing/fields.js";
import { unknownName } from "../../../config/parsing/nearest.js";
import { MEGABYTE, readTextFile } from "../../../config/parsing/text-file.js";
import { readYamlFile } from "../../../config/parsing/yaml-file.js";
import { InputError } from "../../../model/problems.js";

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";

/** A program that prints a credential. */
export interface ExecPlugin {
  readonly apiVersion: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly provideClusterInfo: boolean;
}

/** Text that is given outright, or a file that is read again from time to time, because it may rotate. */
export type Material = { readonly text: string } | { readonly file: string } | undefined;

export interface Connection {
  readonly url: string;
  readonly namespace: string;
  readonly ca?: Material;
  readonly serverName?: string | undefined;
  readonly insecure?: boolean | undefined;
  readonly token?: Material;
  readonly cert?: Material;
  readonly key?: Material;
  readonly exec?: ExecPlugin | undefined;
}

/** The settings that take the place of kubectl's flags. */
export interface ConnectionChoice {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  readonly namespace?: string | undefined;
  readonly url?: string | undefined;
}

type Environment = Readonly<Record<string, string | undefined>>;

const text = z.string().nullish();
/** `kubectl config view` prints a word in place of each certificate and secret. */
const WITHOUT_RAW = "if this is the output of kubectl config view, add --raw";
const pemData = z
  .string()
  .transform((base64) => Buffer.from(base64, "base64").toString())
  .refine((pem) => pem === "" || pem.includes("-----BEGIN"), `is not PEM text in base64: ${WITHOUT_RAW}`)
  .nullish();
const listOf = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.array(z.object({ name: z.string(), ...shape })).nullish();

const cluster = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": pemData,
  "tls-server-name": text,
  "insecure-skip-tls-verify": flag.nullish(),
  "proxy-url": text,
});
const user = z.looseObject({
  token: text.refine((token) => token !== "REDACTED", `is not a token: ${WITHOUT_RAW}`),
  tokenFile: text,
  "client-certificate": text,
  "client-certificate-data": pemData,
  "client-key": text,
  "client-key-data": pemData,
  exec: z
    .object({
      apiVersion: z.string(),
      command: z.string(),
      args: z.array(z.string()).nullish(),
      env: listOf({ value: z.string() }),
      provideClusterInfo: flag.nullish(),
    })
    .nullish(),
});
const kubeconfig = z.object({
  "current-context": text,
  contexts: listOf({ context: z.object({ cluster: text, user: text, namespace: text }) }),
  clusters: listOf({ cluster }),
  users: listOf({ user: user.nullish() }),
});

/** Ignoring one of these would connect as somebody else. */
const UNSUPPORTED_USER_KEYS = ["auth-provider", "username", "as"];

/** Chooses as kubectl does: the named file, else those of `KUBECONFIG`, else `~/.kube/config`, else the pod's account. */
export function findConnection(
  choice: ConnectionChoice,
  env: Environment,
  accountFolder = SERVICE_ACCOUNT_FOLDER,
): Connection {
  const usual = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : env.HOME ? [join(env.HOME, ".kube", "config")] : [];
  const hasContent = (file: string) => statSync(file, { throwIfNoEntry: false })?.size;
  const files = choice.kubeconfig ? [choice.kubeconfig] : usual.filter(hasContent);
  const found = files.length > 0 ? fromKubeconfig(files, choice.context) : fromPod(env, accountFolder);
  if (!found) {
    const looked = usual.length > 0 ? ` at ${usual.join(" or ")}` : "";
    throw new InputError(
      `there is no kubeconfig${looked}, and this is not a pod: set cluster.kubeconfig or KUBECONFIG`,
    );
  }
  return { ...found, url: choice.url ?? found.url, namespace: choice.namespace ?? found.namespace };
}

function fromPod(env: Environment, folder: string): Connection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) return undefined;
  return {
    url: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace: readTextFile(join(folder, "namespace"), MEGABYTE).trim(),
    ca: { file: join(folder, "ca.crt") },
    token: { file: join(folder, "token") },
  };
}

/** Of several files, the first that has an entry wins. A path is relative to the file that holds it. */
function fromKubeconfig(files: readonly string[], wanted: string | undefined): Connection {
  const configs = files.map((file) => ({ file, ...readYamlFile(file, kubeconfig).value }));
  const refuse = (why: string): InputError => new InputError(`${files.join(", ")}: ${why}`);
  function entry<T extends { name: string }>(kind: string, name: string, of: (c: (typeof configs)[0]) => T[]) {
    const all = configs.flatMap((config) => of(config).map((one) => ({ ...one, folder: dirname(config.file) })));
    const names = all.map((one) => one.name);
    const found = all[names.indexOf(name)];
    if (!found) throw refuse(unknownName(kind, name, names));
    return found;
  }

  const name = wanted ?? configs.find((config) => config["current-context"])?.["current-context"];
  if (!name) throw refuse("has no current-context: set cluster.context");
  const { context } = entry("context", name, ({ contexts }) => contexts ?? []);
  const { cluster: server, folder } = entry("cluster", context.cluster ?? "", ({ clusters }) => clusters ?? []);
  if (!server.server) throw refuse(`the cluster "${context.cluster}" has no server`);
  if (server["proxy-url"]) throw refuse("proxy-url is not supported: run the daemon where it reaches the API server");
  const account = context.user ? entry("user", context.user, ({ users }) => users ?? []) : undefined;
  const unsupported = UNSUPPORTED_USER_KEYS.find((key) => account?.user?.[key]);
  if (unsupported) throw refuse(`${unsupported} is not supported: use a token, a client certificate or an exec plugin`);
  return {
    url: server.server.includes("://") ? server.server : `https://${server.server}`,
    namespace: context.namespace || "default",
    ca: material(server["certificate-authority-data"], server["certificate-authority"], folder),
    serverName: server["tls-server-name"] ?? undefined,
    insecure: server["insecure-skip-tls-verify"] ?? undefined,
    ...(account?.user && identityOf(account.user, account.folder)),
  };
}

function identityOf(given: z.output<typeof user>, folder: string): Partial<Connection> {
  const { token, tokenFile, exec } = given;
  return {
    token: material(undefined, tokenFile, folder) ?? (token ? { text: token } : undefined),
    cert: material(given["client-certificate-data"], given["client-certificate"], folder),
    key: material(given["client-key-data"], given["client-key"], folder),
    exec: exec
      ? {
          apiVersion: exec.apiVersion,
          command: exec.command.includes("/") ? resolve(folder, exec.command) : exec.command,
          args: exec.args ?? [],
          env: Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
          provideClusterInfo: exec.provideClusterInfo ?? false,
        }
      : undefined,
  };
}

function material(pem: string | null | undefined, path: string | null | undefined, folder: string): Material {
  if (pem) return { text: pem };
  return path ? { file: resolve(folder, path) } : undefined;
}
