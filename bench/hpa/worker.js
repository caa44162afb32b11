// A RabbitMQ consumer whose tasks sleep, and which finishes its task on SIGTERM. It notes when each begins and ends.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "amqplib";

const [url, pool, journal, startupS] = process.argv.slice(2);
const note = (event, task) =>
  appendFileSync(journal, `${JSON.stringify({ atMs: Date.now(), event, pool, task, pod: process.env.HOSTNAME })}\n`);

const connection = await connect(url);
const channel = await connection.createChannel();
await channel.prefetch(1);
// Counted from the start of the process, so that a busy machine does not lengthen it.
await sleep(Math.max(0, startupS * 1000 - performance.now()));

const stopped = new Promise((resolve) => process.once("SIGTERM", resolve));
let current;
const { consumerTag } = await channel.consume(pool, (message) => {
  const [task, seconds] = message.content.toString().split(" ");
  note("begun", task);
  current = sleep(seconds * 1000).then(() => {
    note("done", task);
    channel.ack(message);
  });
});
await stopped;
await channel.cancel(consumerTag);
await current;
await channel.close();
await connection.close();
