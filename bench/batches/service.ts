import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fsyncSync, mkdirSync, openSync, writeFileSync, writeSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { type LeaseAnswer, WORKER_ROUTES } from "../../src/protocol/worker.js";
import { WorkerCredentials } from "../../src/server/credentials.js";
import { storedSigningKey } from "../../src/state/signing-key.js";
import { freePorts } from "../../test/support/ports.js";
import { waitFor } from "../../test/support/wait.js";
import { median, printTable, whole } from "../figures.js";
import { CLI } from "./command.js";

const PUBLISHED_AT_ONCE = 5000;

const CASES = [
  { workers: 40, perRequest: 1, tasks: 20_000 },
  { workers: 40, perRequest: 10, tasks: 100_000 },
  { workers: 1, perRequest: 1, tasks: 5000 },
];

/** The workers share the machine with the daemon, so they use the cheapest client that Node has. */
function jsonClient(port: number, agent: Agent, token?: string) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  return async (path: string, body: object): Promise<unknown> => {
    const sent = request({ host: "127.0.0.1", port, method: "POST", path, agent, headers }).end(JSON.stringify(body));
    const [response] = await once(sent, "response");
    const answer = await json(response);
    if (response.statusCode !== 200) throw new Error(`${path}: ${JSON.stringify(answer)}`);
    return answer;
  };
}

/** Works until the queue is empty, and says how many tasks it completed. */
async function drain(post: ReturnType<typeof jsonClient>, max: number): Promise<number> {
  let completed = 0;
  let tasks: LeaseAnswer["tasks"] = [];
  do {
    const reports = tasks.map(({ attemptId }) => ({ attemptId, outcome: "done", result: "" }));
    const answer = (await post(WORKER_ROUTES.lease, {
      requestId: `${completed}-${reports.length}`,
      reports,
      max,
    })) as LeaseAnswer;
    completed += reports.length - answer.discarded.length;
    tasks = answer.tasks;
  } while (tasks.length > 0);
  return completed;
}

function syncTimeMs(folder: string): number {
  const descriptor = openSync(join(folder, "sync"), "w");
  const timesMs = Array.from({ length: 200 }, () => {
    const startedMs = performance.now();
    writeSync(descriptor, Buffer.alloc(4096));
    fsyncSync(descriptor);
    return performance.now() - startedMs;
  });
  closeSync(descriptor);
  return median(timesMs);
}

/** Empty tasks through a real daemon on SQLite. */
export async function throughput(cwd: string): Promise<void> {
  mkdirSync(join(cwd, "pools/empty"), { recursive: true });
  writeFileSync(join(cwd, "pools/empty/worker.yml"), "{ command: [cat], cpu: 1, memory: 1, max: 0 }");
  const port = await freePorts();
  const daemon = spawn(process.execPath, [CLI, "run", "--set", `server.port=${port}`, "--set", "state.dir=state"], {
    cwd,
    stdio: "ignore",
  });
  const exited = once(daemon, "exit");
  const agent = new Agent({ keepAlive: true });
  const publish = (count: number) =>
    jsonClient(port, agent)("/v1/tasks", { pool: "empty", payloads: Array(count).fill("") });
  try {
    await waitFor("the daemon", () => publish(0));
    const credentials = new WorkerCredentials(await storedSigningKey(join(cwd, "state")));
    const rows = [["empty tasks, durably", "tasks a second"]];
    for (const { workers, perRequest, tasks } of CASES) {
      for (let count = 0; count < tasks; count += PUBLISHED_AT_ONCE) await publish(PUBLISHED_AT_ONCE);
      const tokens = Array.from({ length: workers }, (_, at) =>
        credentials.issue({ id: `w${at}`, pool: "empty", node: "n" }),
      );
      const startedMs = performance.now();
      const counts = await Promise.all(tokens.map((token) => drain(jsonClient(port, agent, token), perRequest)));
      const rate = (1000 * tasks) / (performance.now() - startedMs);
      if (counts.reduce((sum, count) => sum + count) !== tasks) throw new Error("not every task was completed once");
      rows.push([`${workers} at once, ${perRequest} a request`, whole(rate)]);
    }
    printTable(rows);
    console.log(`The disk syncs a 4 KB write in ${syncTimeMs(cwd).toFixed(2)} ms.\n`);
  } finally {
    agent.destroy();
    daemon.kill();
    await exited;
  }
}
