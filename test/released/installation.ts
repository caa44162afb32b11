import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished } from "vitest";
import { runCli } from "../support/cli.js";
import { type Configuration, configure, startDaemon } from "../support/daemon.js";
import { writeFiles } from "../support/files.js";
import { serviceJob } from "../support/nomad.js";
import { storedFiles } from "./fixtures.js";

// What the release was given when its files were captured. The tests give the same to today's build.

export const CAPTURED_AT = "2026-01-15T12:00:00Z";
const REOPENED_AT = "2026-01-15T13:00:00Z";
export const PINNED_UNTIL = "2099-01-01T00:00:00Z";

const small = { cpu: 1, memory: "64MB" };
const UPPER = 'text=$(cat); [ "$text" != bad ] || { echo no good >&2; exit 1; }; echo "$text" | tr a-z A-Z';

export const TASK_POOLS = {
  upper: { ...small, command: ["poolwright", "worker", "--", "sh", "-c", UPPER], max: 1 },
  manual: { ...small, command: "sleep 3600", max: 0 },
};

export const LOCAL: Configuration = {
  settings: { "cluster.local-nodes": "n1 cpu=8 memory=8GB disk=ssd", "tasks.max-attempts": 1 },
  files: { "pools/nightly/input.txt": "one\ntwo\n" },
  pools: {
    ...TASK_POOLS,
    steady: { ...small, command: "sleep 3600", min: 1 },
    stubborn: { ...small, command: "trap '' TERM; exec sleep 3600" },
    broken: { ...small, command: ["sh", "-c", "echo no licence >&2; exit 3"], min: 1 },
    nightly: { ...TASK_POOLS.manual, timezone: "UTC", batches: [{ name: "export", at: "12:30", input: "input.txt" }] },
  },
};

/** Between them they have every key that is part of a launch revision, and every source. */
export const marathonPools = (url: string) => {
  const pool = { ...small, command: ["work"], min: 1, fallback: 1 };
  const redis = { type: "redis", url: url.replace("http", "redis") };
  return {
    plain: pool,
    line: { ...pool, command: 'work --queue "$POOLWRIGHT_QUEUE"', cpu: "500m", memory: "1Gi" },
    image: { ...pool, image: "example/work:1", driver: "mesos", gpu: 1, nodes: { zone: "a", disk: "ssd" } },
    options: { ...pool, queue: "other", concurrency: 4, pillSignal: "SIGUSR2", env: { B: "1.10", A: "x" } },
    artifact: { ...pool, artifact: "worker.yml", weight: 2, startup: "5s", taskTime: "1m", interruptible: false },
    rabbitmq: { ...pool, source: { type: "rabbitmq", url, vhost: "jobs" } },
    http: { ...pool, source: { type: "http", url } },
    bullmq: { ...pool, source: { ...redis, kind: "bullmq", prefix: "jobs" } },
    celery: { ...pool, source: { ...redis, kind: "celery", acksLate: true } },
    stream: { ...pool, source: { ...redis, kind: "stream", group: "workers" } },
    list: { ...pool, source: { ...redis, kind: "list" } },
  };
};

export const MARATHON_AGENTS = [
  { hostname: "a", cpus: 64, mem: 65_536, gpus: 4, attributes: { zone: "a", disk: "ssd" } },
];

export const onMarathon = ({ url, mesosUrl }): Configuration => ({
  settings: { "cluster.type": "marathon", "cluster.url": url, "cluster.mesos-url": mesosUrl },
  pools: marathonPools(url),
});

export const NOMAD_TEMPLATE = serviceJob("mailer", ["/bin/sleep", "3600"], { group: { Count: 0 } });

export const onNomad = ({ url }, owner = "released"): Configuration => ({
  settings: { "cluster.type": "nomad", "cluster.url": url, "cluster.owner": owner },
  pools: { steady: { ...small, command: ["/bin/sleep", "3600"] }, cloned: { template: "mailer" }, ...TASK_POOLS },
});

export const onPostgres = (url: string): Configuration => ({
  settings: { ...LOCAL.settings, "tasks.store": url, "tasks.retention": "36500d" },
  pools: TASK_POOLS,
});

/** Package 1 has a result too large for the store, and package 3 fails until the file `mended` is there. */
const BATCH_COMMAND = `echo $POOLWRIGHT_TASK_ID >> ran
  case $POOLWRIGHT_TASK_ID in 1) yes | head -c 300000;; 3) [ -e mended ] || exit 1;; esac; cat`;
export const BATCH_RUN = [
  ..."batch run --input in.txt --output out.txt --package-size 1 --workers 1 --state state".split(" "),
  ...["--set", "tasks.max-attempts=1", "--", "sh", "-c", BATCH_COMMAND],
];
export const BATCH_INPUT = { "in.txt": "a\nb\nc\n" };

/** The variables that make a command believe that it is this time now. */
export const clockAt = (time = REOPENED_AT) => ({
  NODE_OPTIONS: `--import ${pathToFileURL(join(import.meta.dirname, "clock.js"))}`,
  CLOCK_OFFSET_MS: `${Date.parse(time) - Date.now()}`,
});

export async function succeed(...args: Parameters<typeof runCli>) {
  const { code, stdout, stderr } = await runCli(...args);
  expect(code, stderr).toBe(0);
  return stdout;
}

export async function call({ url }: { url: string }, route: string, body?: unknown, token?: string) {
  const [method, path] = route.split(" ");
  const isJson = typeof body === "object";
  const reply = await fetch(url + path, {
    method,
    headers: {
      ...(isJson && { "content-type": "application/json" }),
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: isJson ? JSON.stringify(body) : (body as string),
  });
  const text = await reply.text();
  expect(reply.ok, `${route}: ${text}`).toBe(true);
  return reply.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
}

export const control = (daemon, body: object) => call(daemon, "POST /api/controls", body);
export const pin = (daemon, pool: string, workers: number) =>
  control(daemon, { type: "pin", pool, workers, untilMs: Date.parse(PINNED_UNTIL) });

/** The local installation as the release left it when it was killed, with a process for each worker that lived. */
export async function restoreLocal() {
  const installation = await configure(LOCAL);
  const files = storedFiles("state", "state");
  const workers = {};
  for (const [name, bytes] of Object.entries(files)) {
    if (!/\/(steady|stubborn)-\w+\.json$/.test(name)) continue;
    const record = JSON.parse(`${bytes}`);
    const env = { PATH: process.env.PATH, POOLWRIGHT_WORKER_ID: record.id };
    const child = spawn("sh", ["-c", "trap '' TERM; exec sleep 3600"], { env, detached: true, stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));
    files[name] = Buffer.from(JSON.stringify({ ...record, pid: child.pid }));
    workers[record.pool] = { id: record.id, child };
  }
  writeFiles(installation.folder, files);
  return { installation, workers };
}

/** Starts a daemon on it, an hour after the capture. */
export async function reopenLocal() {
  const { installation, workers } = await restoreLocal();
  const env = clockAt();
  // With a shorter time, the hour that has passed would end error mode.
  const daemon = await startDaemon(installation, { env, args: ["--set", "scaling.scale-after=1h"] });
  // Otherwise the daemon would wait for them when it stops.
  onTestFinished(() => {
    for (const { child } of Object.values<{ child }>(workers)) child.kill("SIGKILL");
  });
  const json = async (...args: string[]) =>
    JSON.parse(await succeed([...args, "--json", "--config", daemon.config], { env }));
  return { ...daemon, workers, json };
}
