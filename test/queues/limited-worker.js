// A BullMQ worker whose jobs take 100 ms. With LIMITED set, its queue starts one job in 2 s, which no key in Redis declares.
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";

const { POOLWRIGHT_QUEUE, REDIS_PORT, LIMITED } = process.env;
const worker = new Worker(POOLWRIGHT_QUEUE, () => sleep(100), {
  connection: { host: "127.0.0.1", port: Number(REDIS_PORT) },
  limiter: LIMITED ? { max: 1, duration: 2000 } : undefined,
});
process.once("SIGTERM", () => worker.close().then(() => process.exit(0)));
