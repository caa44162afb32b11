import type { FastifyInstance, FastifyReply } from "fastify";
import { mapping, name, optional, scalar } from "../../config/parsing/fields.js";
import { wholeNumber } from "../../config/parsing/values.js";
import type { Pools } from "../../ports/pools.js";
import { type LeaseAnswer, WORKER_ROUTES } from "../../protocol/worker.js";
import { taskOutcome } from "../../tasks/batches.js";
import { cancelLease, exchange, heartbeat } from "../../tasks/dispatch.js";
import { UnavailableError } from "../../tasks/errors.js";
import { PoolLookup } from "../../tasks/pool-lookup.js";
import type { TaskService } from "../../tasks/service.js";
import { publish } from "../../tasks/submit.js";
import { registerBatchRoutes } from "./batches.js";
import { registerEffectRoutes } from "./effects.js";
import {
  cancelLeaseRequest,
  heartbeatRequest,
  leaseRequest,
  MAX_BODY_BYTES,
  parsed,
  publishRequest,
} from "./task-requests.js";

export interface TaskRouteParts {
  readonly tasks: TaskService;
  readonly pools: Pools;
  readonly hasPill?: ((workerId: string) => boolean) | undefined;
}

const taskQuery = mapping({ pool: name, queue: optional(name), number: scalar(wholeNumber(1)) });

/** All routes of the embedded task service: for workers, for tasks and for batches. */
export function registerTaskRoutes(app: FastifyInstance, parts: TaskRouteParts): void {
  const { tasks, pools } = parts;
  const lookup = new PoolLookup(pools);
  registerWorkerRoutes(app, parts, lookup);
  registerEffectRoutes(app, { tasks });
  registerBatchRoutes(app, tasks, lookup);

  app.post("/v1/tasks", { bodyLimit: MAX_BODY_BYTES }, async ({ body }) => {
    const { pool, queue, payloads } = parsed(publishRequest, body);
    const spec = await lookup.embedded(pool, queue);
    return { first: await publish(await tasks.session(), spec, payloads), count: payloads.length };
  });

  app.get("/v1/tasks", async ({ query }) => {
    const { pool, queue, number } = parsed(taskQuery, query);
    const spec = await lookup.embedded(pool, queue);
    const outcome = await taskOutcome(await tasks.session(), spec.queue, number);
    return outcome.state === "done" ? { ...outcome, result: outcome.result.toString("base64") } : outcome;
  });
}

function registerWorkerRoutes(app: FastifyInstance, { tasks, hasPill }: TaskRouteParts, lookup: PoolLookup): void {
  app.post(
    WORKER_ROUTES.lease,
    { bodyLimit: MAX_BODY_BYTES },
    async ({ worker, body }, reply): Promise<LeaseAnswer> => {
      const request = parsed(leaseRequest, body);
      const signal = request.waitMs ? untilGone(reply) : undefined;
      const { queue, lowerQueues } = (await lookup.specOf(worker.pool)) ?? {};
      // Without a pool a worker gets no more tasks, but what it has done still counts.
      if (queue === undefined && !request.reports?.length) {
        throw new UnavailableError(`pool ${worker.pool} is gone or invalid, so its queue is not known`);
      }
      const wanted = { ...request, hasPill, worker: { ...worker, queue: queue ?? "", lowerQueues } };
      const answer = await exchange(await tasks.session(), wanted, signal);
      return { ...answer, tasks: answer.tasks.map((task) => ({ ...task, payload: task.payload.toString("base64") })) };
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
