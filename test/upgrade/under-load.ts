import { afterAll, beforeAll, beforeEach, describe, expect, inject, it, onTestFinished } from "vitest";
import { openJournal, TASK_SCRIPT } from "../e2e/journal.js";
import { succeed } from "../released/installation.js";
import { CLI } from "../support/cli.js";
import { configure, type Installation, startDaemon } from "../support/daemon.js";
import { NOMAD, startNomad, type TestNomad } from "../support/nomad.js";
import { freePorts } from "../support/ports.js";
import { POSTGRES, startPostgres } from "../support/postgres.js";
import { waitFor } from "../support/wait.js";

const RELEASED: string = inject("releasedMain");
const STEADY_POOLS = ["backlog", "batch", "early"];
const ROLLING_WORKERS = 2;

type Daemon = Awaited<ReturnType<typeof startDaemon>>;

const lines = (payloads: string[]) => payloads.map((payload) => `${payload}\n`).join("");

describe.skipIf(!NOMAD)("today's daemon takes over from a busy daemon of 0.1.0 on real Nomad", () => {
  let nomad: TestNomad;
  beforeAll(async () => {
    nomad = await startNomad({ clients: 2 });
  });
  afterAll(() => nomad?.stop());
  // Registered first, so that it runs after the test's daemons have stopped.
  beforeEach(() => onTestFinished(nomad.clear));

  /** The load, and what must hold of it once another daemon leads. Each daemon that is to lead gets `configure`d. */
  function workload(owner: string, settings = {}) {
    const journal = openJournal();
    const poolOf = (main: string, min: number, max = min) => ({
      command: [process.execPath, main, "worker", "--", "/bin/sh", TASK_SCRIPT, journal.folder],
      ...{ cpu: 1, memory: "256MB", min, max },
    });
    const pools = {
      backlog: poolOf(RELEASED, 2),
      batch: poolOf(RELEASED, 1),
      // Its workers were upgraded before the daemon.
      early: poolOf(CLI, 1),
      paused: poolOf(RELEASED, 0, 1),
      rolling: poolOf(RELEASED, ROLLING_WORKERS),
    };
    const installations: Installation[] = [];
    const workersOf = async (...names: string[]): Promise<string[]> =>
      (await nomad.api("GET", "/v1/jobs"))
        .map(({ ID }) => ID)
        .filter((id) => names.some((name) => id.startsWith(`${owner}.${name}-`)));

    async function install(more = {}) {
      const cluster = { "cluster.type": "nomad", "cluster.url": nomad.url, "cluster.owner": owner };
      const all = { ...cluster, "queues.type": "embedded", "scaling.interval": "500ms", ...settings, ...more };
      installations.push(await configure({ settings: all, pools }));
      return installations.at(-1);
    }

    /** Leaves the old daemon with a backlog, a batch, a pause and a roll under way. */
    async function load(old: Daemon) {
      const oldCli = (line: string, input?: string) =>
        succeed([...line.split(" "), "--config", old.config], { main: RELEASED, input });
      await oldCli("pause paused");
      const finishHeldTasks = journal.hold("rolling");
      const counts = { backlog: 400, early: 200, paused: 5, rolling: 200 };
      for (const [pool, count] of Object.entries(counts)) {
        await oldCli(`publish ${pool}`, lines(journal.tasks(pool, count)));
      }
      const batchInput = lines(journal.tasks("batch", 200));
      await oldCli("batch submit --pool batch --name night --input - --package-size 1", batchInput);
      for (const pool of STEADY_POOLS) await journal.progresses(pool);
      await waitFor("each worker to hold a task", () => journal.entries("begun", "rolling").length === ROLLING_WORKERS);
      const [steady, outdated] = [await workersOf(...STEADY_POOLS), await workersOf("rolling")];
      expect([steady.length, outdated.length]).toEqual([4, ROLLING_WORKERS]);
      for (const { writePool } of installations) writePool("rolling", poolOf(CLI, ROLLING_WORKERS));
      await waitFor("the roll to begin", async () => (await old.pool("rolling")).workers.draining === 1);

      return async function expectCarriedOnBy(daemon: Daemon) {
        const cli = (line: string, main = CLI) => succeed([...line.split(" "), "--config", daemon.config], { main });
        await waitFor("it to lead", async () => (await daemon.status()).role === "leader");
        for (const pool of STEADY_POOLS) await journal.progresses(pool);
        expect(await daemon.pool("rolling")).toMatchObject({ workers: { draining: 1 }, roll: { halted: false } });
        expect(await daemon.pool("paused")).toMatchObject({ paused: true, ready: counts.paused });
        expect(await workersOf("rolling")).toEqual(expect.arrayContaining(outdated));

        finishHeldTasks();
        await waitFor("the roll to end", async () => {
          const workers = await workersOf("rolling");
          return workers.length === ROLLING_WORKERS && !workers.some((id) => outdated.includes(id));
        });
        expect(await workersOf("paused")).toEqual([]);
        await cli("resume paused", RELEASED);
        await journal.finish();
        await waitFor("the batch", async () => JSON.parse(await cli("batch status night --json")).state === "done");
        expect(await cli("batch results night")).toBe(batchInput);
        journal.expectEachRanOnce();

        expect(await workersOf(...STEADY_POOLS)).toEqual(steady);
        const logs = [...old.logs(), ...daemon.logs()];
        const logged = (name: string) => logs.filter(({ event }) => event === name);
        expect(logged("worker-started").filter(({ pool }) => pool === "rolling")).toHaveLength(2 * ROLLING_WORKERS);
        expect([...logged("worker-killed"), ...logged("error-mode-began")]).toEqual([]);
      };
    }
    return { journal, install, load };
  }

  it("by a restart, with the tasks in SQLite and the state in Nomad", async () => {
    const { install, load } = workload("restart");
    const installation = await install();
    const old = await startDaemon(installation, { main: RELEASED });
    const expectCarriedOnBy = await load(old);
    expect(await old.stop()).toBe(0);
    await expectCarriedOnBy(await startDaemon(installation));
  });

  it.skipIf(!POSTGRES)("as its standby, with the tasks and the state in PostgreSQL", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const port = await freePorts(2);
    const { journal, install, load } = workload("standby", {
      "tasks.store": postgres.url,
      "server.advertise-urls": `http://127.0.0.1:${port},http://127.0.0.1:${port + 1}`,
    });
    const [first, second] = [await install({ "server.port": port }), await install({ "server.port": port + 1 })];
    const old = await startDaemon(first, { main: RELEASED });
    const expectCarriedOnBy = await load(old);
    const standby = await startDaemon(second);
    // A standby must leave the tables as the old leader needs them.
    for (const pool of STEADY_POOLS) await journal.progresses(pool);
    expect([(await old.status()).role, (await standby.status()).role]).toEqual(["leader", "standby"]);
    expect(await old.stop()).toBe(0);
    await expectCarriedOnBy(standby);
  });
});
