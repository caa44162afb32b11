// A RabbitMQ consumer that sets no prefetch limit, and runs one task at a time. A task's payload is its length in ms.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "amqplib";

const channel = await (await connect(process.env.AMQP_URL)).createChannel();
let running = Promise.resolve();
let isStopping = false;
process.once("SIGTERM", async () => {
  isStopping = true;
  await running;
  await channel.close();
  process.exit(0);
});
await channel.consume(process.env.POOLWRIGHT_QUEUE, (message) => {
  running = running.then(() => isStopping || sleep(Number(message.content)).then(() => channel.ack(message)));
});
