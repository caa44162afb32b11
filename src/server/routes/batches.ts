import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { count, flag, mapping, name, optional, positiveAmount, scalar } from "../../config/parsing/fields.js";
import { between, wholeNumber } from "../../config/parsing/values.js";
import { InputError } from "../../model/problems.js";
import { batchStatus, cancelBatch, findBatch, listBatches, retryBatch } from "../../tasks/batches/batches.js";
import { batchRejects, batchResults } from "../../tasks/batches/results.js";
import { type BatchInput, submitBatch } from "../../tasks/batches/submit.js";
import { DEFAULT_PACKAGE_SIZE, packagesOf } from "../../tasks/input/packages.js";
import type { PoolLookup } from "../../tasks/pool-lookup.js";
import { parseRange } from "../../tasks/range.js";
import type { TaskService } from "../../tasks/service.js";
import { parsed } from "./parse-request.js";

const MAX_NAME_LENGTH = 200;
/** The latest time that a `Date` can hold. */
const LAST_MS = 8.64e15;

const shortName = name.refine((text) => text.length <= MAX_NAME_LENGTH, `is longer than ${MAX_NAME_LENGTH} characters`);

const submitQuery = mapping({
  pool: name,
  queue: optional(name),
  name: optional(shortName),
  key: optional(shortName),
  packageSize: optional(scalar(wholeNumber(1))),
  header: optional(flag),
  quotes: optional(flag),
  range: optional(scalar(parseRange)),
  after: optional(name),
  allAtOnce: optional(flag),
  finishByMs: optional(scalar(wholeNumber(0, LAST_MS))),
  deadlineMs: optional(positiveAmount),
  maxAttempts: optional(scalar(wholeNumber(1, 1000))),
  thresholdPercent: optional(scalar(between(0, 100))),
  minTimeMs: optional(count),
  multiplier: optional(positiveAmount),
});

const resultsQuery = z.object({ allowFailed: optional(flag) });

function inputOf(query: z.output<typeof submitQuery>, body: IncomingMessage): BatchInput {
  const { range, after, allAtOnce = false, header, quotes, packageSize = DEFAULT_PACKAGE_SIZE } = query;
  if (range && after) throw new InputError("give either range or after");
  if (range) return { range, packageSize };
  if (after) return { after, allAtOnce };
  // The connection must outlive a refused input, to carry the reason.
  return { packages: packagesOf(body.iterator({ destroyOnReturn: false }), { packageSize, header, quotes }) };
}

export function registerBatchRoutes(app: FastifyInstance, tasks: TaskService, lookup: PoolLookup): void {
  async function named({ params }: FastifyRequest) {
    const session = await tasks.session();
    return [session, findBatch(session, (params as { batch: string }).batch)] as const;
  }

  app.register(async (scope) => {
    // The input is streamed, whatever its content type says. The other routes here have no body.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _body, done) => done(null));

    scope.post("/v1/batches", async (request, reply) => {
      try {
        const query = parsed(submitQuery, request.query);
        const submission = {
          ...query,
          pool: await lookup.embedded(query.pool, query.queue),
          input: inputOf(query, request.raw),
        };
        const session = await tasks.session();
        const status = await batchStatus(session, await submitBatch(session, submission));
        reply.code(201);
        return status;
      } finally {
        request.raw.resume();
      }
    });

    scope.post("/v1/batches/:batch/retry", async (request) => ({
      reopened: await retryBatch(...(await named(request))),
    }));

    scope.post("/v1/batches/:batch/cancel", async (request) => {
      const [session, batch] = await named(request);
      await cancelBatch(session, batch);
      return batchStatus(session, batch);
    });
  });

  app.get("/v1/batches", async () => ({ batches: listBatches(await tasks.session()) }));

  app.get("/v1/batches/:batch", async (request) => batchStatus(...(await named(request))));

  app.get("/v1/batches/:batch/results", async (request, reply) => {
    const [session, batch] = await named(request);
    const { allowFailed } = parsed(resultsQuery, request.query);
    const results = Readable.from(await batchResults(session, batch, allowFailed), { objectMode: false });
    // With the length, a client can tell a download that broke off.
    return reply.type("application/octet-stream").header("content-length", batch.record.resultBytes).send(results);
  });

  app.get("/v1/batches/:batch/rejects", async (request, reply) => {
    const rejects = Readable.from(await batchRejects(...(await named(request))), { objectMode: false });
    return reply.type("application/octet-stream").send(rejects);
  });
}
