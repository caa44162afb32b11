import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { PostgresLease } from "../../src/state/postgres-lease.js";
import { PostgresStore } from "../../src/state/postgres-store.js";
import { linesOf, numberedLines } from "../batch/support.js";
import { leaseContract } from "../contracts/lease.js";
import { storeContract } from "../contracts/store.js";
import { taskStoreContract } from "../contracts/task-store.js";
import { startCli } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { startFakeMarathon } from "../support/marathon/fake.js";
import { freePorts } from "../support/ports.js";
import { POSTGRES, POSTGRES_PASSWORD, sql } from "../support/postgres.js";
import { sharedPostgresSchema } from "../support/shared-postgres.js";
import { waitFor } from "../support/wait.js";

describe.skipIf(!POSTGRES)("on PostgreSQL", () => {
  taskStoreContract("PostgreSQL", async () => {
    const url = await sharedPostgresSchema();
    return { location: { type: "postgres", url }, query: (text) => sql(url, text) };
  });

  leaseContract("PostgresLease", async () => {
    const url = await sharedPostgresSchema();
    return () => new PostgresLease({ url, stateDir: tempFolder() });
  });

  storeContract("PostgresStore", async () => {
    const url = await sharedPostgresSchema();
    return {
      open: () => new PostgresStore({ url }),
      damage: (text) => sql(url, `UPDATE poolwright_state SET value = '${text}'`),
    };
  });

  it("a leader that wakes from a freeze knows at once that it may be deposed, and its restart need not wait", async () => {
    const options = { url: await sharedPostgresSchema(), stateDir: tempFolder(), ttlMs: 600_000 };
    const [frozen, restarted] = [new PostgresLease(options), new PostgresLease(options)];
    await frozen.acquire();
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + options.ttlMs);
    const wasHeld = frozen.isHeld();
    clock.mockRestore();
    onTestFinished(() => restarted.release());
    expect([wasHeld, await restarted.acquire()]).toEqual([false, true]);
  });

  it("a standby finishes a killed leader's batch, with its controls and pills", async () => {
    const cwd = tempFolder({ in: numberedLines(10) });
    const marathon = await startFakeMarathon({ agents: [{ hostname: "a", cpus: 8, mem: 8192 }] });
    const port = await freePorts(2);
    const settings = {
      "cluster.type": "marathon",
      "cluster.url": marathon.url,
      "cluster.mesos-url": marathon.mesosUrl,
      "tasks.store": await sharedPostgresSchema(),
      "server.advertise-urls": `http://127.0.0.1:${port},http://127.0.0.1:${port + 1}`,
    };
    const script = `echo "$POOLWRIGHT_TASK_ID $POOLWRIGHT_WORKER_ID" >> "$0/log"
      [ $POOLWRIGHT_TASK_ID -le 4 ] || until [ -e "$0/go" ]; do sleep 0.1; done; tr a-z A-Z`;
    const pools = {
      upper: { command: ["poolwright", "worker", "--", "sh", "-c", script, cwd], cpu: 1, memory: 64, max: 2 },
    };
    const leader = await startDaemon({ settings: { ...settings, "server.port": port }, pools });
    await waitFor("a leader", async () => (await leader.status()).role === "leader");
    const standby = await startDaemon({ settings: { ...settings, "server.port": port + 1 }, pools });
    const flags = ["--pool", "upper", "--input", "in", "--package-size", "1", "--output", "out"];
    const submit = startCli(["batch", "submit", ...flags, "--config", standby.config], { cwd });
    await waitFor("both workers to be held", () => linesOf(cwd, "log").length === 6);
    await leader.cli(["pin", "upper", "1", "--until", "1h"]);
    const { worker: pilled } = await waitFor("a pill", () =>
      leader.logs().find(({ event }) => event === "worker-pilled"),
    );
    expect((await standby.status()).role).toBe("standby");

    await leader.stop("SIGKILL");
    const taken = await waitFor(
      "the take-over",
      async () => (await standby.status()).role === "leader" && standby.pool("upper"),
    );
    expect(taken).toMatchObject({ pin: { workers: 1 }, workers: { draining: 1 } });
    writeFiles(cwd, { go: "" });
    expect(await submit.exited, submit.output.stderr).toBe(0);
    expect(readFileSync(join(cwd, "out"), "utf8")).toBe(numberedLines(10).toUpperCase());
    expect(linesOf(cwd, "log"), "no package ran twice").toHaveLength(10);
    expect(linesOf(cwd, "log").slice(6).join()).not.toContain(pilled);
    expect(standby.logs().filter(({ event, worker }) => event === "worker-pilled" && worker === pilled)).toEqual([]);
    expect(leader.output.stderr + standby.output.stderr).not.toContain(POSTGRES_PASSWORD);
  });
});
