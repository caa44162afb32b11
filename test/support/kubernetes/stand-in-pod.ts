import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { constants } from "node:os";
import type { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";

/** The kubelet never gives a process less. */
const MIN_GRACE_S = 2;

/** An image whose name begins so cannot be pulled. Every other image is taken to be this machine. */
export const MISSING_IMAGE = "missing/";

export const podPath = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/**
 * Runs the command of a pod's first container once, as a local process. A container without a command only seems to
 * run. There are no volumes, sidecars, probes or limits.
 */
export class StandInPod {
  /** As it was last seen. */
  pod;
  readonly logFile: string;
  /** Resolves when its process has ended, or will never begin. */
  readonly ended: Promise<void>;
  isOver = false;
  readonly #api: KubeApi;
  readonly #tell: (write: () => Promise<unknown>) => Promise<void>;
  #child: ChildProcess | undefined;
  #killer: NodeJS.Timeout | undefined;
  #reported: Promise<void> | undefined;
  #end: (exitCode: number) => void;

  /** `tell` sends a write to the API server, as soon as the node is heard. */
  constructor(api: KubeApi, pod, logFile: string, tell: (write: () => Promise<unknown>) => Promise<void>) {
    [this.#api, this.pod, this.logFile, this.#tell] = [api, pod, logFile, tell];
    const exited = new Promise<number>((resolve) => {
      this.#end = resolve;
    });
    const begun = this.#begin().catch(() => this.#end(128));
    this.ended = exited.then((exitCode) => {
      this.isOver = true;
      this.kill();
      const terminated = { exitCode, reason: exitCode === 0 ? "Completed" : "Error" };
      this.#reported = begun.then(() => this.#report(exitCode === 0 ? "Succeeded" : "Failed", { terminated }));
      this.update(this.pod);
    });
  }

  /** Like the kubelet, it obeys only the first grace period: a shorter one kills nothing. */
  update(pod) {
    this.pod = pod;
    const { uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (!deletionTimestamp) return;
    if (this.isOver) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid } };
      void this.#reported?.then(() => this.#tell(() => this.#api.send("DELETE", podPath(pod), { body })));
      this.#reported = undefined;
    } else if (!this.#child) {
      this.#end(0);
    } else if (!this.#killer) {
      this.#child.kill("SIGTERM");
      this.#killer = setTimeout(() => this.kill(), Math.max(deletionGracePeriodSeconds, MIN_GRACE_S) * 1000).unref();
    }
  }

  kill() {
    clearTimeout(this.#killer);
    if (!this.#child?.pid) return this.#end(137);
    try {
      process.kill(-this.#child.pid, "SIGKILL");
    } catch {
      // Its processes have all ended.
    }
    if (this.isOver) this.#child = undefined;
  }

  async #begin() {
    const [{ image, command, args = [], env: variables = [] }] = this.pod.spec.containers;
    if (image.startsWith(MISSING_IMAGE)) {
      const waiting = { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}"` };
      return this.#report("Pending", { waiting });
    }
    const env = { PATH: process.env.PATH, HOSTNAME: this.pod.metadata.name };
    const expand = (text: string) =>
      text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name) => (whole === "$$" ? "$" : (env[name] ?? whole)));
    const secrets = new Map();
    for (const { name, value = "", valueFrom: { secretKeyRef: from = undefined } = {} } of variables) {
      if (from && !secrets.has(from.name)) {
        const path = `/api/v1/namespaces/${this.pod.metadata.namespace}/secrets/${from.name}`;
        secrets.set(from.name, await this.#api.send("GET", path));
      }
      env[name] = from ? Buffer.from(secrets.get(from.name).data[from.key], "base64").toString() : expand(value);
    }
    if (this.isOver) return;
    if (command) {
      const [program, ...rest] = [...command, ...args].map(expand);
      const log = openSync(this.logFile, "a");
      this.#child = spawn(program, rest, { env, detached: true, stdio: ["ignore", log, log] })
        .once("error", () => this.#end(128))
        .once("exit", (code, signal) => this.#end(code ?? 128 + constants.signals[signal]));
      closeSync(log);
    }
    await this.#report("Running", { running: {} });
  }

  #report(phase: string, state: object) {
    const { metadata, spec } = this.pod;
    const [{ name, image }] = spec.containers;
    const ready = phase === "Running";
    const lastTransitionTime = new Date().toISOString();
    const status = {
      phase,
      startTime: metadata.creationTimestamp,
      conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime }],
      containerStatuses: [
        { name, image, imageID: "", ready, restartCount: 0, state: { waiting: null, running: null, ...state } },
      ],
    };
    return this.#tell(() =>
      this.#api.patch(`${podPath(this.pod)}/status`, { metadata: { uid: metadata.uid }, status }),
    );
  }
}
