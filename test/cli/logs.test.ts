import { describe, expect, it, onTestFinished } from "vitest";
import { POLICY, tokenWith } from "../clusters/nomad/support.js";
import { startCli } from "../support/cli.js";
import { startDaemon } from "../support/daemon.js";
import { writeFiles } from "../support/files.js";
import { NOMAD, startNomad } from "../support/nomad.js";
import { waitFor } from "../support/wait.js";

const SHAPE = { cpu: 0.1, memory: "32MB", min: 1, env: { DB: "postgres://u:hunter2@db" } };
const sh = (script: string) => ({ ...SHAPE, command: ["/bin/sh", "-c", script] });
const POOLS = {
  crash: sh('echo starting; echo "no way in to $DB with $POOLWRIGHT_TOKEN" >&2; exit 3'),
  chatty: sh("trap 'exit 0' TERM; echo up; echo careful >&2; n=0; while :; do sleep 0.3; echo tick $((n+=1)); done"),
};

async function expectLogs(daemon: Awaited<ReturnType<typeof startDaemon>>, node: string) {
  const ended = await waitFor("a crash", () => daemon.logs().find((record) => record.ending === "failed"));
  expect(ended.msg).toMatch(/3.*: no way in to \$DB with \$POOLWRIGHT_TOKEN/);
  const failed = await daemon.cli(["logs", "crash", "--failed"]);
  expect(failed.stdout).toMatch(
    new RegExp(`^== crash-\\w+ failed on ${node} at .*\\ncrash-\\w+ \\| starting\\n.* \\| no way in`),
  );
  expect(failed.stdout + daemon.output.stderr).not.toMatch(/hunter2|pw1\./);

  const follower = startCli(["logs", "chatty", "--follow", "--config", daemon.config]);
  const ticks = () => follower.output.stdout.match(/^chatty-\w+ \| tick \d+$/gm) ?? [];
  const seen = await waitFor("its output", () => ticks().length);
  await waitFor("more output", () => ticks().length > seen);
  expect(new Set(ticks()).size).toBe(ticks().length);
  const one = await daemon.cli(["logs", "chatty", "--worker", ticks()[0].split(" ")[0]]);
  expect(one).toMatchObject({ code: 0, stdout: expect.stringMatching(/^up\ntick 1\n.*careful\n$/s) });
}

describe("poolwright logs", () => {
  it("prints and follows local workers, and keeps the output of those that failed past the daemon's end", async () => {
    const daemon = await startDaemon({ pools: POOLS, settings: { "server.token": "0123456789abcdef" } });
    await expectLogs(daemon, "local");
    expect((await fetch(`${daemon.url}/api/logs?pool=crash`)).status).toBe(401);
    expect(await daemon.cli(["logs", "chaty"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('"chatty"?'),
    });

    await daemon.stop();
    const [, id] = /^== (\S+)/.exec((await daemon.cli(["logs", "crash", "--failed"])).stdout);
    expect((await daemon.cli(["logs", "crash", "--worker", id])).stdout).toMatch(/code 3\nstarting\nno way in/);
    expect(await daemon.cli(["logs", "chatty", "--failed"])).toMatchObject({ code: 0, stdout: "" });
    expect(await daemon.cli(["logs", "chatty", "--worker", id])).toMatchObject({ code: 2 });
  });

  it("goes on scaling when the output cannot be kept", async () => {
    const daemon = await startDaemon({ pools: {} });
    writeFiles(daemon.stateDir, { "failed-workers": "in the way" });
    daemon.writePool("crash", POOLS.crash);
    await waitFor("a crash", () => daemon.logs().find((record) => record.ending === "failed"));
    expect(daemon.output.stderr).toContain("the output of failed workers cannot be kept");
  });

  it.skipIf(!NOMAD)("does the same on real Nomad, where purging a job deletes its output", async () => {
    const nomad = await startNomad({ clients: 1, acl: true });
    onTestFinished(() => nomad.stop());
    const access = { "cluster.type": "nomad", "cluster.url": nomad.url };
    const settings = { ...access, "cluster.token": await tokenWith(nomad, POLICY), "scaling.interval": "300ms" };
    const daemon = await startDaemon({ pools: POOLS, settings });
    await expectLogs(daemon, "client-1");

    await daemon.stop();
    expect((await daemon.cli(["logs", "chatty"])).stdout).toMatch(/^chatty-\w+ \| up$/m);
    const weak = await tokenWith(nomad, POLICY.replace('"read-logs", ', ""));
    expect(await daemon.cli(["logs", "chatty", "--set", `cluster.token=${weak}`])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the token needs read-logs in the namespace "default"'),
    });
  });
});
