import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { findPool } from "../../config/pools/find-pool.js";
import type { PoolSpec } from "../../ports/pool-spec.js";
import type { Pools } from "../../ports/pools.js";
import { DEFAULT_FAILED_LISTED, MAX_FAILED_LISTED, type PoolFailures } from "../../queues/pools/failed.js";
import { Refusal } from "../refusal.js";
import { parsed } from "./parse-request.js";

const ofPool = z.object({ pool: z.string().min(1) });
const listing = ofPool.extend({
  limit: z.coerce.number().int().min(1).max(MAX_FAILED_LISTED).default(DEFAULT_FAILED_LISTED),
});

export interface FailedRouteParts {
  readonly pools: Pools;
  readonly queues: {
    failed(pool: PoolSpec, limit: number): Promise<PoolFailures>;
    retry(pool: PoolSpec): Promise<number>;
  };
  readonly dryRun: boolean;
}

export function registerFailedRoutes(app: FastifyInstance, { pools, queues, dryRun }: FailedRouteParts): void {
  const specOf = async (pool: string): Promise<PoolSpec> => findPool(await pools.read(Date.now()), pool);

  app.get("/api/failed", async ({ query }) => {
    const { pool, limit } = parsed(listing, query);
    return queues.failed(await specOf(pool), limit);
  });

  app.post("/api/failed/retry", async ({ body }) => {
    const { pool } = parsed(ofPool, body);
    if (dryRun) throw new Refusal(503, "this daemon is a dry run, and changes nothing");
    return { retried: await queues.retry(await specOf(pool)) };
  });
}
