import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { MEGABYTE, readTextFile } from "../../../config/parsing/text-file.js";
import type { Connection, ExecPlugin, Material } from "./kubeconfig.js";

/** As Kubernetes' own client does. A pod's token is replaced long before it expires. */
const REREAD_FILES_AFTER_MS = 60_000;
const PLUGIN_TIMEOUT_MS = 30_000;
/** A request that is sent with a credential must also arrive in its time. */
const EXPIRY_MARGIN_MS = 10_000;

export interface Credentials {
  readonly ca: string | undefined;
  readonly token?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
}

const execCredential = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

function textOf(material: Material): string | undefined {
  return material && ("text" in material ? material.text : readTextFile(material.file, MEGABYTE));
}

/** The credentials as they are now, and the wall time at which to fetch them again. */
export async function fetchCredentials(connection: Connection): Promise<Credentials & { readonly untilMs: number }> {
  const ca = textOf(connection.ca);
  if (!connection.exec) {
    const [token, cert, key] = [connection.token, connection.cert, connection.key].map(textOf);
    return { ca, token: token?.trim(), cert, key, untilMs: Date.now() + REREAD_FILES_AFTER_MS };
  }
  const status = await runPlugin(connection.exec, connection, ca);
  const expiresAtMs = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Number.POSITIVE_INFINITY;
  const { token, clientCertificateData: cert, clientKeyData: key } = status;
  return { ca, token, cert, key, untilMs: expiresAtMs - EXPIRY_MARGIN_MS };
}

async function runPlugin(plugin: ExecPlugin, { url, serverName, insecure }: Connection, ca: string | undefined) {
  const { apiVersion, command, args, provideClusterInfo } = plugin;
  const cluster = {
    server: url,
    "tls-server-name": serverName,
    "insecure-skip-tls-verify": insecure,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
  };
  const info = {
    apiVersion,
    kind: "ExecCredential",
    spec: { interactive: false, ...(provideClusterInfo && { cluster }) },
  };
  const env = { ...process.env, ...plugin.env, KUBERNETES_EXEC_INFO: JSON.stringify(info) };
  const running = promisify(execFile)(command, args, { env, timeout: PLUGIN_TIMEOUT_MS, killSignal: "SIGKILL" });
  running.child.stdin?.end();
  // Its arguments and its output may hold secrets, so no message quotes them.
  const { stdout } = await running.catch(({ code, killed, stderr }) => {
    const cause = killed ? "it did not answer in time" : code === "ENOENT" ? "it is not installed" : stderr.trim();
    throw new Error(`the kubeconfig's exec plugin ${command} failed: ${cause || `exit code ${code}`}`);
  });
  try {
    return execCredential.parse(JSON.parse(stdout)).status;
  } catch {
    throw new Error(`the kubeconfig's exec plugin ${command} did not print an ExecCredential`);
  }
}
