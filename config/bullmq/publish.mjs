// Usage: node publish.mjs QUEUE COUNT [SECONDS]
import { Queue } from "bullmq";

const [name, count, seconds = 1] = process.argv.slice(2);
const queue = new Queue(name, { connection: { url: process.env.REDIS_URL ?? "redis://127.0.0.1:6379" } });
const job = { name: "work", data: { seconds: Number(seconds) }, opts: { removeOnComplete: true } };
await queue.addBulk(Array(Number(count)).fill(job));
await queue.close();
