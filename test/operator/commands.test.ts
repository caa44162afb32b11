import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadScenario } from "../../simulator/scenario/draw.js";
import { openJournal } from "../../src/journal/journal.js";
import { runCli } from "../support/cli.js";
import { configure, startDaemon } from "../support/daemon.js";
import { tempFolder } from "../support/files.js";
import { waitFor } from "../support/wait.js";
import { FORCED_KILL, monitoredRun, scenarioFrom } from "./simulated-daemon.js";

const SLEEPERS = { command: ["sleep", "600"], cpu: 0.01, memory: "8MB" };

describe("against a daemon", () => {
  it("explain says what limits a pool, and replay and record read its journal over HTTP", async () => {
    const daemon = await startDaemon({
      pools: {
        ct: { ...SLEEPERS, max: 2 },
        broken: { ...SLEEPERS, min: 1, command: ["sh", "-c", "printf '\\033[2Jno licence' >&2; exit 3"] },
      },
    });
    await daemon.cli(["publish", "ct"], "a\nb\nc\n");
    await waitFor("error mode", async () => (await daemon.pool("broken"))?.errorMode);
    await waitFor("the tasks to be sampled", async () => {
      const { entries } = await daemon.get("/api/journal?log=samples&latest=1");
      return entries[0].value.find(({ name }) => name === "ct").ready === 3;
    });

    const [ct, broken, misspelt, replayed, recorded] = await Promise.all([
      daemon.cli(["explain", "ct"]),
      daemon.cli(["explain", "broken"]),
      daemon.cli(["explain", "cd", "--json"]),
      runCli(["replay", "--url", daemon.url, "--json"]),
      runCli(["record", "--url", daemon.url, "--json"]),
    ]);
    expect(ct.stdout).toMatch(/^ct: Its target is 2 workers.*limited by its max\.\n\nWhy .+\nTo change it .*max/);
    expect(ct.stdout).toMatch(/3 ready, 0 in flight[\s\S]*ago +started 2 workers \(plan \d+\)/);
    expect(broken.stdout).toMatch(/limited by error mode[\s\S]*no licence/);
    expect(broken.stdout).not.toContain("\u001b");
    expect(misspelt).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining('"ct"') });
    expect(JSON.parse(replayed.stdout)).toMatchObject({ same: true, targets: { ct: 2 } });
    expect(JSON.parse(recorded.stdout)).toMatchObject({ pools: { ct: { max: 2 } }, load: [{ pool: "ct", tasks: 3 }] });
  });

  it("status and the metrics say how many nodes are needed", async () => {
    const settings = { "cluster.local-nodes": "n1 cpu=2 memory=4GB" };
    const daemon = await startDaemon({ settings, pools: { ct: SLEEPERS } }, { args: ["--dry-run"] });
    const [{ name }] = (await daemon.status()).nodeGroups;
    expect((await daemon.cli(["status"])).stdout).toMatch(
      /node group .+ has 1 node and needs 0; .+ could be switched off now/,
    );
    const { cpu } = (await daemon.get("/api/snapshot")).nodes[0];
    daemon.writePool("ct", { ...SLEEPERS, cpu: 0.6 * cpu, min: 3 });
    await waitFor("three nodes to be needed", async () =>
      (await (await fetch(`${daemon.url}/metrics`)).text()).includes(`poolwright_nodes_needed{group="${name}"} 3\n`),
    );
  });

  it("a dry run keeps its history and its decisions", async () => {
    const daemon = await startDaemon({ pools: { ct: { ...SLEEPERS, min: 2 } } }, { args: ["--dry-run"] });
    await waitFor("a sample", async () => (await daemon.get("/api/journal?log=samples&latest=1")).entries[0]);
    await daemon.stop();
    expect((await daemon.cli(["replay", "--list"])).stdout).toMatch(/ct +would start 2 workers/);
  });
});

describe("on a stopped daemon's state", () => {
  async function stateOfARun() {
    const installation = await configure();
    const { stateDir } = installation;
    return {
      ...installation,
      ...(await monitoredRun(scenarioFrom(FORCED_KILL), { stateDir, startMs: Date.now() - 3_600_000 })),
    };
  }

  it("record writes a scenario, and replay finds a plan by its number", async () => {
    const { cli, read } = await stateOfARun();
    const file = join(tempFolder(), "new", "day.yml");
    const kill = (await read({ log: "actions", latest: 100 })).find(({ value }) => value.kind === "killed").value;
    const [recorded, tooRecent, replayed, unknown] = await Promise.all([
      cli(["record", "--since", "24h", "-o", file]),
      cli(["record", "--since", "1m"]),
      cli(["replay", `${kill.decision}`]),
      cli(["replay", "99999"]),
    ]);
    expect(recorded).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("9 tasks of 2 pools") });
    expect(loadScenario(file).workload.count).toBe(9);
    expect(tooRecent).toMatchObject({ code: 2, stderr: expect.stringContaining("nothing of that time") });
    expect(replayed.stdout).toContain(kill.reason);
    expect(replayed.stdout).toMatch(/Replayed: the same plan\.\n$/);
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringMatching(/has plans 1 to \d+, and not 99999/) });
  });

  it("replay fails when the planner no longer agrees with the log", async () => {
    const { cli, stateDir, read } = await stateOfARun();
    const [{ value }] = await read({ log: "decisions", id: 1 });
    const journal = openJournal(stateDir, () => {});
    journal.decisions.append(0, { ...value, plan: { ...value.plan, start: [] } });
    journal.close();
    const { code, stdout } = await cli(["replay", "--json"]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ same: false, start: value.plan.start, logged: { start: [] } });
  });

  it("says so when there is no history", async () => {
    const { cli } = await configure();
    expect(await cli(["record"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no daemon has kept a history"),
    });
  });
});
