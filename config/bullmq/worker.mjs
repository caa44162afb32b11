import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import { Redis } from "ioredis";

const { POOLWRIGHT_QUEUE, POOLWRIGHT_WORKER_ID, POOLWRIGHT_CONCURRENCY, REDIS_URL } = process.env;
const redis = new Redis(REDIS_URL ?? "redis://127.0.0.1:6379", { maxRetriesPerRequest: null });

// Stands in for real work, and leaves a trail by which a lost or repeated job would show.
async function work(job) {
  await redis.rpush(`started:${POOLWRIGHT_QUEUE}`, job.id);
  await sleep(job.data.seconds * 1000);
  await redis.rpush(`finished:${POOLWRIGHT_QUEUE}`, job.id);
}

const worker = new Worker(POOLWRIGHT_QUEUE, work, {
  connection: redis,
  concurrency: Number(POOLWRIGHT_CONCURRENCY),
  // Lets Poolwright see which workers are idle.
  name: POOLWRIGHT_WORKER_ID,
});

// The pill: finish the current job, take no other, exit.
process.on("SIGTERM", async () => {
  await worker.close();
  process.exit(0);
});
