import type { FastifyInstance, FastifyReply } from "fastify";
import { mapping, name, optional, scalar } from "../../config/parsing/fields.js";
import { wholeNumber } from "../../config/parsing/values.js";
import type { Pools } from "../../ports/pools.js";
import { LIMITS, WORKER_ROUTES } from "../../protocol/worker.js";
import { taskOutcome } from "../../tasks/batches/results.js";
import { publish } from "../../tasks/batches/submit.js";
import { cancelLease, exchange, heartbeat } from "../../tasks/dispatch.js";
import { UnavailableError } from "../../tasks/errors.js";
import { PoolLookup } from "../../tasks/pool-lookup.js";
import { publishOnce } from "../../tasks/publish-once.js";
import type { TaskService } from "../../tasks/service.js";
import { admitBody, ByteBudget, type Shrink } from "../byte-budget.js";
import { registerBatchRoutes } from "./batches.js";
import { registerEffectRoutes } from "./effects.js";
import { leaseAnswerBody, payloadBytesOf } from "./lease-answer.js";
import { parsed } from "./parse-request.js";
import {
  cancelLeaseRequest,
  heartbeatRequest,
  leaseRequest,
  MAX_BODY_BYTES,
  publishHeaders,
  publishRequest,
} from "./task-requests.js";

export interface TaskRouteParts {
  readonly tasks: TaskService;
  readonly pools: Pools;
  readonly hasPill?: ((workerId: string) => boolean) | undefined;
}

/** Requests' bodies and answers' payloads are bounded apart, because a request holds the one while it waits for the other. */
interface Budgets {
  readonly incoming: ByteBudget;
  readonly outgoing: ByteBudget;
}

const taskQuery = mapping({ pool: name, queue: optional(name), number: scalar(wholeNumber(1)) });

/** All routes of the embedded task service: for workers, for tasks and for batches. */
export function registerTaskRoutes(app: FastifyInstance, parts: TaskRouteParts): void {
  const { tasks, pools } = parts;
  const lookup = new PoolLookup(pools);
  const budgets = { incoming: new ByteBudget(MAX_BODY_BYTES), outgoing: new ByteBudget(LIMITS.bytes) };
  registerWorkerRoutes(app, parts, lookup, budgets);
  registerEffectRoutes(app, { tasks });
  registerBatchRoutes(app, tasks, lookup);

  const largeBody = { bodyLimit: MAX_BODY_BYTES, preParsing: admitBody(budgets.incoming) };
  app.post("/v1/tasks", largeBody, async ({ body, headers }) => {
    const { pool, queue, payloads } = parsed(publishRequest, body);
    const { "idempotency-key": key } = parsed(publishHeaders, headers);
    const spec = await lookup.embedded(pool, queue);
    const session = await tasks.session();
    const first = await (key === undefined
      ? publish(session, spec, payloads)
      : publishOnce(session, spec, payloads, key));
    return { first, count: payloads.length };
  });

  app.get("/v1/tasks", async ({ query }, reply) => {
    const { pool, queue, number } = parsed(taskQuery, query);
    const spec = await lookup.embedded(pool, queue);
    const session = await tasks.session();
    const batch = session.queues.published(spec.queue);
    const shrink = await budgets.outgoing.reserve(batch?.isDone(number) ? batch.record.largestResultBytes : 0, reply);
    const outcome = await taskOutcome(session, spec.queue, number);
    if (outcome.state !== "done") return outcome;
    shrink(outcome.result.length);
    return { ...outcome, result: outcome.result.toString("base64") };
  });
}

function registerWorkerRoutes(
  app: FastifyInstance,
  { tasks, hasPill }: TaskRouteParts,
  lookup: PoolLookup,
  budgets: Budgets,
): void {
  app.post(
    WORKER_ROUTES.lease,
    { bodyLimit: MAX_BODY_BYTES, preParsing: admitBody(budgets.incoming) },
    async ({ worker, body }, reply) => {
      const request = parsed(leaseRequest, body);
      const signal = request.waitMs ? untilGone(reply) : undefined;
      const { queue, lowerQueues } = (await lookup.specOf(worker.pool)) ?? {};
      // Without a pool a worker gets no more tasks, but what it has done still counts.
      if (queue === undefined && !request.reports?.length) {
        throw new UnavailableError(`pool ${worker.pool} is gone or invalid, so its queue is not known`);
      }
      let shrink: Shrink | undefined;
      const reserveBytes = async (bytes: number) => (shrink = await budgets.outgoing.reserve(bytes, reply));
      const wanted = { ...request, hasPill, reserveBytes, worker: { ...worker, queue: queue ?? "", lowerQueues } };
      const answer = await exchange(await tasks.session(), wanted, signal);
      shrink?.(payloadBytesOf(answer));
      return leaseAnswerBody(answer, reply);
    },
  );

  app.post(WORKER_ROUTES.cancelLease, async ({ worker, body }) => {
    await cancelLease(await tasks.session(), worker.id, parsed(cancelLeaseRequest, body).requestId);
    return {};
  });

  app.post(WORKER_ROUTES.heartbeat, async ({ worker, body }, reply) =>
    heartbeat(await tasks.session(), worker.id, parsed(heartbeatRequest, body).attemptIds, untilGone(reply)),
  );
}

/** Aborts when the client hangs up. */
function untilGone({ raw }: FastifyReply): AbortSignal {
  const gone = new AbortController();
  raw.once("close", () => raw.writableEnded || gone.abort());
  return gone.signal;
}
