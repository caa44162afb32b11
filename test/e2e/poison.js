// A worker whose task "crash" ends its process, and whose other tasks take as many milliseconds as they say.
// Arguments: the file that finished tasks are noted in, and the worker library or, for a plain consumer, "amqplib".
// With REJECT set, it fails every task.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [doneFile, library] = process.argv.slice(2);
const { AMQP_URL, POOLWRIGHT_QUEUE, REJECT } = process.env;

async function work(task) {
  if (task === "crash") process.exit(1);
  await sleep(REJECT ? 50 : Number.parseInt(task, 10));
  if (REJECT) throw new Error("no such column");
  appendFileSync(doneFile, `${task}\n`);
}

const { runWorker, connect } = await import(library);
if (runWorker) await runWorker(({ payload }) => work(payload.toString()));
else {
  const stopped = new Promise((resolve) => process.once("SIGTERM", resolve));
  const connection = await connect(AMQP_URL);
  const channel = await connection.createChannel();
  await channel.prefetch(1);
  let current;
  const { consumerTag } = await channel.consume(POOLWRIGHT_QUEUE, (message) => {
    current = work(message.content.toString()).then(
      () => channel.ack(message),
      () => channel.reject(message, false),
    );
  });
  await stopped;
  await channel.cancel(consumerTag);
  await current;
  await channel.close();
  await connection.close();
}
