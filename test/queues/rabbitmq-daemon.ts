import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { CLI, runCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { findProgram } from "../support/programs.js";
import type { RabbitMq } from "../support/rabbitmq.js";
import { waitFor } from "../support/wait.js";

const CELERY = findProgram("celery");
const GREEDY = [process.execPath, join(import.meta.dirname, "greedy-consumer.js")];

/** A task leaves a file when it starts and when it ends, and ends once the file `go` is there. */
const CELERY_APP = `
import os, time
from celery import Celery
app = Celery(broker=os.environ["AMQP_URL"])
app.conf.update(task_acks_late=os.environ["LATE"] == "true", worker_prefetch_multiplier=1, worker_enable_remote_control=False)
@app.task(name="work")
def work(number):
    open(f"started-{number}", "x")
    while not os.path.exists("go"): time.sleep(0.05)
    open(f"done-{number}", "x")
`;

/** The built command on a real broker, which `broker` gives once it has started. */
export function rabbitMqDaemonTests(broker: () => RabbitMq) {
  const settings = () => ({
    "queues.type": "rabbitmq",
    "queues.url": broker().url,
    "cluster.local-nodes": "n1 cpu=4 memory=4GB",
    "scaling.interval": "250ms",
  });
  const pool = (command: string[], fields = {}, env = {}) => ({
    ...{ command, cpu: 1, memory: 64, startup: "1s" },
    ...{ env: { AMQP_URL: broker().amqpUrl, ...env }, ...fields },
  });
  const live = ({ workers }) => workers.starting + workers.idle + workers.busy + workers.running;

  describe("the daemon", () => {
    it("gives a queue with a single active consumer one worker, and says why", async () => {
      const declaration = { durable: true, arguments: { "x-single-active-consumer": true } };
      await broker().api("PUT", "queues/%2F/ordered", declaration);
      await broker().withChannel(async (channel) => {
        for (let task = 0; task < 50; task++) channel.sendToQueue("ordered", Buffer.from("1"));
      });
      const command = [process.execPath, CLI, "worker", "--", "sleep", "1"];
      const daemon = await startDaemon({ settings: settings(), pools: { ordered: pool(command) } });
      await waitFor("a task to be done", async () => (await daemon.pool("ordered")).ready < 49);
      expect(daemon.logs().filter(({ event }) => event === "worker-started")).toHaveLength(1);
      expect((await daemon.cli(["explain", "ordered"])).stdout).toContain("has a single active consumer");
    });

    it("keeps no idle worker beside a consumer that has prefetched everything, and learns the true task time", async () => {
      await broker().publish("hoarded", Array(200).fill("2000"));
      const hoarded = (min: number) => pool(GREEDY, { min, max: Math.max(1, min), taskTime: "2s" });
      const daemon = await startDaemon({
        settings: { ...settings(), "scaling.observe-window": "10m" },
        pools: { hoarded: hoarded(0) },
      });
      // Workers that start together would divide the tasks, so the others come once the first has them all.
      await waitFor("the first worker", async () => (await daemon.pool("hoarded")).ready === 0);
      daemon.writePool("hoarded", hoarded(3));
      await waitFor("three workers", async () => (await broker().api("GET", "queues/%2F/hoarded")).consumers === 3);
      daemon.writePool("hoarded", { ...hoarded(0), max: 3 });
      const status = await waitFor("one worker", async () => {
        const found = await daemon.pool("hoarded");
        return found.limit === "cap" && live(found) === 1 && found;
      });
      expect(status.inFlight + status.ready).toBeGreaterThan(100);
      expect(status.taskTimeMs).toBeLessThan(10_000);
      expect((await daemon.status()).warnings).toEqual([expect.stringContaining("no prefetch limit")]);
    });

    it("lists and retries what our worker gave up, over TLS, with no daemon", async () => {
      const { tls } = broker();
      const folder = tempFolder();
      const script = 'test -e "$0/mended" || { echo "no such scanner" >&2; exit 1; }; touch "$0/done-$(cat)"';
      const command = [process.execPath, CLI, "worker", "--max-attempts", "1", "--", "sh", "-c", script, folder];
      const env = { NODE_EXTRA_CA_CERTS: tls.certificateFile };
      const installation = await configure({
        settings: { ...settings(), "queues.url": tls.url },
        pools: { scans: pool(command, { max: 1 }, { ...env, AMQP_URL: tls.amqpUrl }) },
      });
      const failed = (...args) => runCli(["failed", "scans", ...args, "--config", installation.config], { env });
      await broker().publish("scans", ["page-1", "page-2"]);
      expect((await failed()).stdout).toContain("keeps no failed tasks");
      expect((await installation.cli(["check"])).stderr).toContain("self-signed certificate");

      const first = await startDaemon(installation, { env });
      await waitFor("both to fail", async () => (await first.pool("scans")).failures?.held === 2);
      await first.stop();
      expect((await failed()).stdout).toMatch(/page-1 .*no such scanner.*page-2.*scans has 2 failed tasks/s);
      writeFiles(folder, { mended: "" });
      expect((await failed("--retry")).stdout).toBe("2 failed tasks of scans are ready again.\n");
      await startDaemon(installation, { env });
      await waitFor("both to be done", () =>
        ["page-1", "page-2"].every((page) => existsSync(join(folder, `done-${page}`))),
      );
    });

    it.runIf(CELERY).each([true, false])("scales Celery from and to zero, with acksLate: %s", async (acksLate) => {
      const [queue, cwd] = [`celery-${acksLate}`, tempFolder({ "app.py": CELERY_APP })];
      const env = { AMQP_URL: broker().amqpUrl, LATE: `${acksLate}`, PYTHONDONTWRITEBYTECODE: "1" };
      const publish = `import app\nfor n in range(5): app.work.apply_async([n], queue="${queue}")`;
      await promisify(execFile)(join(dirname(CELERY), "python3"), ["-c", publish], { cwd, env });
      const worker = [
        "worker",
        "--pool",
        "solo",
        "--concurrency",
        "1",
        "--without-mingle",
        "--without-gossip",
        "-Q",
        queue,
      ];
      const fields = { max: 2, taskTime: "1s", source: { kind: "celery", acksLate } };
      const daemon = await startDaemon({
        settings: settings(),
        pools: { [queue]: pool([CELERY, "--workdir", cwd, "-A", "app", ...worker], fields, env) },
      });
      const files = (step: string) => readdirSync(cwd).filter((name) => name.startsWith(step));
      await waitFor("two running tasks", () => files("started").length === 2);
      await waitFor("all five tasks to show", async () => {
        const [{ ready, inFlight, interruptible }] = (await daemon.get("/api/snapshot")).pools;
        // A running task whose early acknowledgement has not gone out yet also counts as prefetched.
        return (acksLate ? inFlight === 2 && ready === 3 : ready + inFlight >= 5) && interruptible === acksLate;
      });
      writeFiles(cwd, { go: "" });
      await waitFor(
        "no workers",
        async () => files("done").length === 5 && (await daemon.get("/api/snapshot")).workers.length === 0,
      );
      expect(files("started")).toHaveLength(5);
    });
  });
}
