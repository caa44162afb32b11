import { join } from "node:path";
import { Readable } from "node:stream";
import { onTestFinished } from "vitest";
import { loadSettings, withOverrides } from "../../src/config/settings/settings.js";
import { batchStatus, findBatch } from "../../src/tasks/batches/batches.js";
import { batchResults } from "../../src/tasks/batches/results.js";
import { type Submission, submitBatch } from "../../src/tasks/batches/submit.js";
import { exchange, type Outcome } from "../../src/tasks/dispatch.js";
import { TaskService } from "../../src/tasks/service.js";
import { openStore, type StoreLocation } from "../../src/tasks/store/open.js";
import { tempFolder } from "../support/files.js";

export const POOL = { name: "pool", queue: "pool" };

export const sqliteLocation = (): StoreLocation => ({ type: "sqlite", file: join(tempFolder(), "tasks.db") });

export async function* streamOf(...chunks: (string | Buffer)[]) {
  for (const chunk of chunks) yield Buffer.from(chunk);
}

export async function collected(chunks: AsyncIterable<Buffer>) {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return all;
}

export const done = ({ attemptId }, result: string | Buffer = ""): Outcome => ({
  attemptId,
  outcome: "done",
  result: Buffer.from(result),
});
export const failed = ({ attemptId }, error = "broken"): Outcome => ({ attemptId, outcome: "failed", error });

let requests = 0;

/** A task service on a clock that moves only when told. */
export async function startMaster(location = sqliteLocation(), overrides = {}, clock = { ms: 1_000_000 }) {
  const store = await openStore(location);
  const lease = { held: true, isHeld: () => lease.held };
  const events = [];
  const service = new TaskService({
    store,
    lease,
    settings: withOverrides(loadSettings(), overrides, "test"),
    clock: { nowMs: () => clock.ms, monotonicMs: () => clock.ms },
    onEvent: (event) => events.push(event),
    nodeNameOf: (id) => `host-${id}`,
  });
  onTestFinished(() => service.close());
  const named = async (id: string) => [await service.session(), findBatch(await service.session(), id)] as const;
  const call = async (id: string, request = {}) =>
    exchange(await service.session(), {
      worker: { id, queue: POOL.queue, node: id },
      requestId: `r${++requests}`,
      max: 0,
      ...request,
    });
  return {
    ...{ service, store, lease, events, location, clock, named, call },
    session: () => service.session(),
    take: async (worker: string, max = 1) => (await call(worker, { max })).tasks,
    report: (worker: string, ...reports: Outcome[]) => call(worker, { reports }),
    async submit(packages: (string | Buffer)[], rest: Partial<Submission> = {}) {
      const submission = {
        pool: POOL,
        input: { packages: Readable.from(packages.map((text) => ({ payload: Buffer.from(text) }))) },
        ...rest,
      };
      return (await submitBatch(await service.session(), submission)).record.id;
    },
    status: async (id: string) => batchStatus(...(await named(id))),
    output: async (id: string) => Buffer.concat(await collected(await batchResults(...(await named(id))))),
    pass(ms: number) {
      for (const end = clock.ms + ms; clock.ms < end; service.tick()) clock.ms = Math.min(end, clock.ms + 1000);
    },
  };
}
