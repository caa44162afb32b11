// A JetStream worker that drains as docs/queues/nats.md says. Arguments: the server, the stream, a journal's folder.
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { work } from "./journal.js";

const [servers, stream, folder] = process.argv.slice(2);
let isStopping = false;
process.once("SIGTERM", () => {
  isStopping = true;
});

const connection = await connect({ servers });
const consumer = await jetstream(connection).consumers.get(stream, process.env.POOLWRIGHT_QUEUE);
while (!isStopping) {
  const message = await consumer.next({ expires: 1000 });
  if (!message) continue;
  await work(folder, message.string());
  await message.ackAck();
}
await connection.drain();
