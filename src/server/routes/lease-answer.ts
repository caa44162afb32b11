import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import type { LeaseAnswer } from "../../protocol/worker.js";
import type { Assignment } from "../../tasks/dispatch.js";

/** A multiple of 3, so that pieces in Base64 join without padding. */
const PIECE_BYTES = 3 * 256 * 1024;

interface Answer extends Pick<LeaseAnswer, "discarded"> {
  readonly tasks: readonly Assignment[];
}

export const payloadBytesOf = ({ tasks }: Answer): number =>
  tasks.reduce((sum, { payload }) => sum + payload.length, 0);

/** A large answer is encoded as it is sent. Whole, it would take four times its size, and block other requests. */
export function leaseAnswerBody(answer: Answer, reply: FastifyReply): LeaseAnswer | Readable {
  if (payloadBytesOf(answer) <= PIECE_BYTES) {
    return { ...answer, tasks: answer.tasks.map((task) => ({ ...task, payload: task.payload.toString("base64") })) };
  }
  reply.type("application/json");
  return Readable.from(piecesOf(answer), { objectMode: false });
}

function* piecesOf({ tasks, discarded }: Answer): Generator<string> {
  yield '{"tasks":[';
  for (const [index, { payload, ...fields }] of tasks.entries()) {
    yield `${index > 0 ? "," : ""}${JSON.stringify(fields).slice(0, -1)},"payload":"`;
    for (let at = 0; at < payload.length; at += PIECE_BYTES) yield payload.toString("base64", at, at + PIECE_BYTES);
    yield '"}';
  }
  yield `],"discarded":${JSON.stringify(discarded)}}`;
}
