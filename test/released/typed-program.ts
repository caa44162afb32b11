// A user's program that names every released type and option. It is compiled, never run.
import {
  type BatchClient,
  type BatchProgress,
  type BatchStatus,
  connectBatches,
  type RunOptions,
  runBatch,
  type SubmitOptions,
  type WaitOptions,
} from "poolwright";
import { type Handler, runWorker, type Task, type WorkerOptions } from "poolwright/worker";

const { signal } = new AbortController();
const onProgress = ({ id, state }: BatchProgress) => console.log(id, state);

const handler: Handler = async ({ payload, id, key, attempt, batch, signal, once }: Task) => {
  const ran: boolean = await once(key, () => signal.throwIfAborted());
  return [payload.toString("hex"), id.length, attempt + 1, batch?.length, ran].join();
};
const workerOptions: WorkerOptions = { concurrency: 2, amqpUrl: "amqp://localhost", maxAttempts: 3 };
await runWorker(handler, workerOptions);

const input = { input: "in.csv", range: "1..9", header: true, packageSize: 10 };
const runOptions: RunOptions = {
  ...input,
  output: "out",
  state: "state",
  command: ["cat"],
  workers: 2,
  settings: { "tasks.max-attempts": 2 },
  onProgress,
  signal,
};
const status: BatchStatus = await runBatch(runOptions);

const client: BatchClient = connectBatches(["http://localhost"], { token: "secret" });
const submitOptions: SubmitOptions = { ...input, pool: "ocr", name: "night", key: "k", after: "a", allAtOnce: true };
const waitOptions: WaitOptions = { onProgress, onOutage: console.log, signal };
await client.wait((await client.submit(submitOptions)).id, waitOptions);
(await client.list()).forEach(onProgress);
(await client.results(status.id)).pipe(process.stdout);
await client.saveResults(status.id, "out");
(await client.retry(status.id)).toFixed();
onProgress(await client.status(status.id));
onProgress(await client.cancel(status.id));
client.close();
