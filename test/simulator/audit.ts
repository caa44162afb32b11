import assert from "node:assert/strict";
import type { LoggedEvent } from "../../simulator/event-log.js";
import { allNodes, type Scenario } from "../../simulator/scenario/scenario.js";

/** Replays events with none of the simulator's code, fails on any broken rule, and gives the figures that they imply. */
export function audit(scenario: Scenario, events: LoggedEvent[]) {
  const { arrivalMs, durationMs, pool: poolOf, count } = scenario.workload;
  const earlier = (a: number, b: number) => arrivalMs[a] - arrivalMs[b] || a - b;
  const unarrived = [...arrivalMs.keys()].sort(earlier).reverse();
  const pools = scenario.pools.map((spec) => ({ spec, ready: [], running: 0, stalledSinceMs: undefined }));
  const nodes = new Map(allNodes(scenario).map((node) => [node.id, { ...node, used: { ...node.foreign } }]));
  const workers = new Map();
  const totals = { starts: 0, killed: 0, lostMs: 0, stallMs: 0, waitsMs: [], lastMs: 0, endMs: 0 };

  function noteStall(pool, nowMs: number) {
    if (pool.ready.length > 0 && pool.running === 0) pool.stalledSinceMs ??= nowMs;
    else if (pool.stalledSinceMs !== undefined) {
      totals.stallMs = Math.max(totals.stallMs, nowMs - pool.stalledSinceMs);
      pool.stalledSinceMs = undefined;
    }
  }

  function hold({ node, pool }, sign: number) {
    for (const resource of ["cpu", "memoryMb", "gpu"]) {
      node.used[resource] += sign * pool.spec.shape[resource];
      assert(node.used[resource] <= node.capacity[resource] + 1e-6, `${node.id} is overfull`);
    }
  }

  function place(event, nowMs: number) {
    const [node, pool] = [nodes.get(event.node), pools.find(({ spec }) => spec.name === event.pool)];
    assert(!workers.has(event.worker), "an id is used again");
    for (const [key, value] of Object.entries(pool.spec.nodeLabels)) assert.equal(node.labels[key], value);
    for (const change of scenario.events) {
      if (change.type === "add-nodes" && change.nodes.some(({ id }) => id === node.id))
        assert(nowMs >= change.atMs, "not there yet");
      if ("node" in change && change.node === node.id) assert(nowMs <= change.atMs, "drained or gone");
    }
    workers.set(event.worker, { node, pool, upAtMs: nowMs + pool.spec.startupMs, tasks: new Map() });
    hold({ node, pool }, 1);
    const live = [...workers.values()].filter((other) => other.pool === pool && !other.pilled && !other.exited);
    assert(live.length <= pool.spec.max, `${event.pool} is above its max`);
    totals.starts++;
  }

  function start(worker, task: number, nowMs: number) {
    assert(nowMs >= worker.upAtMs, "it is still starting");
    assert(!worker.pilled, "it has had a pill");
    assert(worker.tasks.size < worker.pool.spec.concurrency, "it is full");
    assert.equal(worker.pool.ready.shift(), task, "out of order");
    worker.tasks.set(task, nowMs);
    worker.pool.running++;
  }

  function end(worker, { type, task }, nowMs: number) {
    const startedAtMs = worker.tasks.get(task);
    assert(worker.tasks.delete(task), "it does not hold that task");
    worker.pool.running--;
    if (type === "task-finished") {
      assert.equal(nowMs - startedAtMs, durationMs[task] * worker.node.slowdown, "the task's length");
      totals.waitsMs.push(startedAtMs - arrivalMs[task]);
      totals.endMs = nowMs;
    } else {
      worker.pool.ready = [task, ...worker.pool.ready].sort(earlier);
      totals.killed++;
      totals.lostMs += nowMs - startedAtMs;
    }
  }

  /** Between two instants, no worker idles beside a ready task, or stays after its pill with nothing to do. */
  function checkRest(nowMs: number) {
    for (const [id, { pool, tasks, pilled, exited, upAtMs }] of workers) {
      if (exited || tasks.size === pool.spec.concurrency) continue;
      if (pilled) assert(tasks.size > 0, `${id} outstays its pill`);
      else if (upAtMs < nowMs) assert(!pool.ready.some((task) => arrivalMs[task] < nowMs), `${id} idles`);
    }
  }

  for (const event of events) {
    const nowMs = Math.round(event.t * 1000);
    assert(nowMs >= totals.lastMs, "time runs backwards");
    while (arrivalMs[unarrived.at(-1)] <= nowMs) {
      const task = unarrived.pop();
      pools[poolOf[task]].ready.push(task);
      noteStall(pools[poolOf[task]], arrivalMs[task]);
    }
    if (nowMs > totals.lastMs) checkRest(nowMs);
    totals.lastMs = nowMs;
    if (event.type === "worker-placed") place(event, nowMs);
    const worker = workers.get(event.worker);
    assert(!worker.exited, "it has exited");
    if (event.type === "worker-pilled") worker.pilled = true;
    if (event.type === "task-started") start(worker, event.task, nowMs);
    if (event.type === "task-finished" || event.type === "task-interrupted") end(worker, event, nowMs);
    if (event.type === "worker-exited") {
      assert.equal(worker.tasks.size, 0, "it exits with a task");
      worker.exited = true;
      hold(worker, -1);
    }
    noteStall(worker.pool, nowMs);
  }

  const waitsMs = totals.waitsMs.sort((a, b) => a - b);
  assert.equal(waitsMs.length, count, "tasks finished");
  return {
    tasks: count,
    makespan: totals.endMs / 1000,
    meanWait: Math.round(waitsMs.reduce((a, b) => a + b) / count) / 1000,
    p99Wait: waitsMs[Math.ceil(0.99 * count) - 1] / 1000,
    longestStall: totals.stallMs / 1000,
    starts: totals.starts,
    tasksKilled: totals.killed,
    lostWork: totals.lostMs / durationMs.reduce((a, b) => a + b),
  };
}
