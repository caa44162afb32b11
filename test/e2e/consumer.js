// A plain RabbitMQ consumer that knows nothing of Poolwright. On SIGTERM it finishes its task and exits.
// Arguments: the broker's URL, the queue, and the folder of a journal (see journal.ts).
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "amqplib";

const [url, queue, folder] = process.argv.slice(2);
const stopped = new Promise((resolve) => process.once("SIGTERM", () => resolve("stopped")));

async function work(task) {
  appendFileSync(`${folder}/journal`, `begun ${task}\n`);
  if (!existsSync(`${folder}/hurry`)) await sleep(Number(task.split(" ")[1] ?? 1) * 1000);
  while (existsSync(`${folder}/hold-${queue}`)) await sleep(100);
  appendFileSync(`${folder}/journal`, `done ${task}\n`);
}

async function consume() {
  const connection = await connect(url);
  const closed = new Promise((resolve) => connection.on("error", () => {}).on("close", resolve));
  const channel = await connection.createChannel();
  await channel.on("error", () => {}).prefetch(1);
  let current;
  const { consumerTag } = await channel.consume(queue, (message) => {
    current = work(message.content.toString())
      .then(() => channel.ack(message))
      .catch(() => {});
  });
  if ((await Promise.race([stopped, closed])) !== "stopped") return await current;
  await channel.cancel(consumerTag);
  await current;
  await channel.close();
  await connection.close();
}

do await consume().catch(() => {});
while ((await Promise.race([stopped, sleep(500)])) !== "stopped");
process.exit(0);
