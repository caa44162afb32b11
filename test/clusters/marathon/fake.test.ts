import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { tempFolder } from "../../support/files.js";
import { startFakeMarathon } from "../../support/marathon/fake.js";
import { waitFor } from "../../support/wait.js";

// The adapter's tests prove little unless the fake is as awkward as Marathon.
// Its Mesos half and its injected faults are exercised in cluster.test.ts.

async function setUp(options = {}) {
  const fake = await startFakeMarathon({ agents: [{ hostname: "a", cpus: 2, mem: 1024 }], manual: true, ...options });
  const create = (id, fields = {}) => fake.call("POST", "/v2/apps", { id, cmd: "exec sleep 300", ...fields });
  const app = () => fake.call("GET", "/v2/apps?embed=apps.tasks&embed=apps.lastTaskFailure").body.apps[0];
  const queue = () => fake.call("GET", "/v2/queue").body.queue;
  const step = (times) => Array.from({ length: times }, () => fake.world.step());
  const noTasks = () => waitFor("the tasks to end", () => fake.world.tasks.size === 0);
  async function runStubborn(instances) {
    const folder = tempFolder();
    const cmd = `trap '' TERM; touch ${folder}/$MESOS_TASK_ID; sleep 300`;
    create("/x", { cmd, instances, taskKillGracePeriodSeconds: 1 });
    step(instances + 1);
    await waitFor("the tasks", () => app().tasks.every(({ id }) => existsSync(join(folder, id))));
  }
  return { ...fake, create, app, queue, step, noTasks, runStubborn };
}

describe("the fake Marathon", () => {
  it("replies first and acts later, and lists tasks only when asked to", async () => {
    const { create, app, queue, step, call } = await setUp();
    expect(create("/x").status).toBe(201);
    expect([app().tasks, queue()]).toMatchObject([[], [{ count: 1 }]]);
    step(1);
    expect(app().tasks).toMatchObject([{ state: "TASK_STAGING" }]);
    step(1);
    expect(app()).toMatchObject({ tasks: [{ state: "TASK_RUNNING" }], deployments: [] });
    expect(call("GET", "/v2/apps").body.apps[0]).not.toHaveProperty("tasks");
  });

  it("keeps an app that it cannot place queued, overdue and locked", async () => {
    const { create, queue, step, call } = await setUp();
    create("/x", { constraints: [["hostname", "CLUSTER", "nowhere"]] });
    step(5);
    expect(queue()).toMatchObject([{ delay: { overdue: true } }]);
    expect(call("DELETE", "/v2/apps/x?force=false")).toMatchObject({ status: 409, body: { deployments: [{}] } });
    expect(call("DELETE", "/v2/apps/x").status).toBe(200);
  });

  it.each([0, 1])("restarts after exit code %i with a growing backoff, which a failover loses", async (code) => {
    const { create, app, queue, step, noTasks, world, call } = await setUp();
    create("/x", { cmd: `exit ${code}`, backoffSeconds: 1000, backoffFactor: 3, maxLaunchDelaySeconds: 2000 });
    step(2);
    await noTasks();
    step(2);
    expect(queue()[0].delay).toEqual({ overdue: false, timeLeftSeconds: expect.closeTo(1000, -3) });
    world.apps.get("/x").backoff.untilMs = 0;
    step(2);
    await noTasks();
    expect(queue()[0].delay.timeLeftSeconds).toBeCloseTo(2000, -3);
    world.failOver();
    step(2);
    expect(app().tasks).toMatchObject([{ state: "TASK_RUNNING" }]);
    expect(app().lastTaskFailure?.message).toBe(code ? "Command exited with status 1" : undefined);
    expect(call("GET", "/v2/apps").body.apps[0]).not.toHaveProperty("lastTaskFailure");
  });

  it("replaces a killed task at once, and records no failure", async () => {
    const { create, app, step, noTasks, call } = await setUp();
    create("/x", { backoffSeconds: 1000 });
    step(2);
    expect(call("DELETE", `/v2/apps/x/tasks/${app().tasks[0].id}`).status).toBe(200);
    await noTasks();
    step(1);
    expect(app().tasks).toHaveLength(1);
    expect(app()).not.toHaveProperty("lastTaskFailure");
  });

  it("refuses what Marathon refuses", async () => {
    const { create, call } = await setUp({ maxDeployments: 2 });
    expect(call("POST", "/v2/apps", "{").status).toBe(400);
    for (const id of ["/Upper", "/a_b", "/a-", "/a/.b", "/a/tasks"]) expect(create(id).status).toBe(422);
    expect(call("DELETE", "/v2/apps/x").status).toBe(404);
    create("/x");
    expect(create("/x")).toEqual({ status: 409, body: { message: expect.stringMatching(/exists/) } });
    create("/y");
    expect([create("/z").status, call("DELETE", "/v2/apps/x?force=true").status]).toEqual([403, 403]);
  });

  it("hides a deleted app at once, but holds its room and deployment until the grace ends", async () => {
    const { runStubborn, app, step, noTasks, world, call } = await setUp({ secondMs: 100 });
    await runStubborn(1);
    call("DELETE", "/v2/apps/x");
    step(1);
    expect([app(), world.used("a").cpus, world.deployments.length]).toEqual([undefined, 1, 1]);
    await noTasks();
    step(1);
    expect([world.launched[0].child.signalCode, world.deployments.length]).toEqual(["SIGKILL", 0]);
  });

  it.each([
    [false, "TASK_RUNNING", 0],
    [true, "TASK_KILLING", 1],
  ])(
    "with task_killing %s shows %s, and a forced repeat of a scale kill leaves %i",
    async (taskKilling, state, left) => {
      const { runStubborn, app, call } = await setUp({ taskKilling });
      await runStubborn(2);
      const path = `/v2/apps/x/tasks/${app().tasks[0].id}?scale=true`;
      const statuses = ["&wipe=true", "", "", "&force=true"].map((more) => call("DELETE", path + more).status);
      expect(statuses).toEqual([400, 200, 409, 200]);
      expect([app().tasks[0].state, app().instances]).toEqual([state, left]);
    },
  );
});
