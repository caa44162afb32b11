import type { ChildProcess } from "node:child_process";
import { execFile } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";
import { writeFiles } from "../files.js";
import { freePorts } from "../ports.js";
import { findProgram } from "../programs.js";
import { endService, startService } from "../service.js";
import { waitFor } from "../wait.js";
import { StandInNodes } from "./stand-in-nodes.js";

/** For `describe.skipIf(!KUBERNETES)`. The other programs lie beside it. */
export const KUBERNETES = findProgram("kube-apiserver");

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;

interface Options {
  apiFlags?: string[];
  controllerFlags?: string[];
  /** The content of the scheduler's configuration, besides its connection. */
  scheduler?: object;
}

/** The real etcd, API server, scheduler and controllers on loopback, with stand-in nodes. It never runs a kubelet. */
export async function startControlPlane({ apiFlags = [], controllerFlags = [], scheduler }: Options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-kubernetes-"));
  const port = await freePorts(3);
  const url = `https://127.0.0.1:${port}`;
  const [etcd, peer] = [1, 2].map((offset) => `http://127.0.0.1:${port + offset}`);
  const [certFile, keyFile] = ["crt", "key"].map((ending) => join(folder, `certs/apiserver.${ending}`));
  const token = randomUUID();
  const env = { PATH: process.env.PATH, HOME: folder };
  const programs: ChildProcess[] = [];

  function writeKubeconfig(namespace: string, user: object = { token }) {
    const name = `kubeconfig-${randomUUID()}`;
    const config = {
      ...{ apiVersion: "v1", kind: "Config", "current-context": "test" },
      contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
      clusters: [{ name: "test", cluster: { server: url, "certificate-authority": certFile } }],
      users: [{ name: "test", user }],
    };
    writeFiles(folder, { [name]: JSON.stringify(config) });
    return join(folder, name);
  }

  function start(name: string, args: string[]) {
    const log = openSync(join(folder, `${name}.log`), "a");
    programs.push(
      startService(join(dirname(KUBERNETES), name), args, { cwd: folder, env, stdio: ["ignore", log, log] }),
    );
    closeSync(log);
  }

  async function until(what: string, probe: () => Promise<unknown>) {
    const ended = () => programs.find(({ exitCode }) => exitCode !== null);
    await waitFor(what, async () => ended() ?? (await probe()), 240_000);
    const name = ended()?.spawnfile.split("/").at(-1);
    if (name) throw new Error(`${name} ended: ${readFileSync(join(folder, `${name}.log`), "utf8").slice(-2000)}`);
  }

  /** Runs kubectl or helm against this cluster and no other. */
  const client =
    (name: string) =>
    async (args: string[], config = kubeconfig) =>
      (await promisify(execFile)(join(dirname(KUBERNETES), name), ["--kubeconfig", config, ...args], { env })).stdout;

  const connection = (namespace: string) => ({ url, namespace, ca: { file: certFile }, token: { text: token } });
  const kubeconfig = writeKubeconfig("default");
  const api = new KubeApi(connection("default"));
  const nodes = new StandInNodes(api, folder);

  async function stop() {
    await nodes.stop();
    api.close();
    await Promise.all(programs.map((program) => program.kill("SIGKILL") && endService(program)));
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFiles(folder, {
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    "tokens.csv": `${token},admin,admin,system:masters\n`,
    "scheduler.json": JSON.stringify({
      ...{ apiVersion: "kubescheduler.config.k8s.io/v1", kind: "KubeSchedulerConfiguration" },
      ...{ clientConnection: { kubeconfig }, leaderElection: { leaderElect: false }, ...scheduler },
    }),
  });
  try {
    start("etcd", [
      ...["--data-dir=etcd", "--unsafe-no-fsync", `--listen-client-urls=${etcd}`, `--advertise-client-urls=${etcd}`],
      ...[`--listen-peer-urls=${peer}`, `--initial-advertise-peer-urls=${peer}`, `--initial-cluster=default=${peer}`],
    ]);
    start("kube-apiserver", [
      ...[`--etcd-servers=${etcd}`, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"],
      ...[`--secure-port=${port}`, "--cert-dir=certs", "--endpoint-reconciler-type=none"],
      ...["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", `--service-account-issuer=${url}`],
      ...["--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key"],
      ...["--service-cluster-ip-range=10.0.0.0/24", "--kubelet-preferred-address-types=InternalIP"],
      ...apiFlags,
    ]);
    await until("the API server", () => api.send("GET", "/readyz"));
    start("kube-scheduler", ["--config=scheduler.json", "--secure-port=0"]);
    start("kube-controller-manager", [
      ...[`--kubeconfig=${kubeconfig}`, "--secure-port=0", "--leader-elect=false", "--flex-volume-plugin-dir=flex"],
      ...["--service-account-private-key-file=accounts.key", `--root-ca-file=${certFile}`, ...controllerFlags],
    ]);
    await until("the controllers", () => api.find("/api/v1/namespaces/default/serviceaccounts/default"));
    await nodes.start({ cert: readFileSync(certFile), key: readFileSync(keyFile) });
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    ...{ url, token, certFile, keyFile, api, nodes, connection, writeKubeconfig, stop },
    kubectl: client("kubectl"),
    helm: client("helm"),
    /** Resolves once pods can be created in it. */
    async addNamespace(name: string, labels: Record<string, string> = {}) {
      await api.send("POST", "/api/v1/namespaces", { body: { metadata: { name, labels } } });
      await waitFor("its service account", () => api.find(`/api/v1/namespaces/${name}/serviceaccounts/default`));
    },
  };
}
