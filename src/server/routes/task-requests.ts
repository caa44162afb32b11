import { z } from "zod";
import { LIMITS } from "../../protocol/worker.js";
import { BYTES_LIMIT } from "../../tasks/payloads.js";

const MAX_ATTEMPTS_HELD = 10_000;
const MAX_TASKS_PUBLISHED = 10_000;

/** Room for `LIMITS.bytes` in Base64, and for the rest of a request. */
export const MAX_BODY_BYTES = Math.ceil(LIMITS.bytes * 1.5);

const id = z.string().regex(/^[\w.:-]{1,64}$/, "must be 1 to 64 letters, digits or . : _ -");

/** Node decodes anything, skipping what it does not know; only the right length shows that nothing was skipped. */
const bytes = z.string().transform((text, context) => {
  const decoded = Buffer.from(text, "base64");
  if (decoded.length !== Buffer.byteLength(text, "base64")) context.addIssue("must be Base64");
  if (decoded.length > LIMITS.bytes) context.addIssue(`is larger than ${BYTES_LIMIT}`);
  return decoded;
});

const report = z.discriminatedUnion("outcome", [
  z.object({ attemptId: id, outcome: z.literal("done"), result: bytes }),
  z.object({ attemptId: id, outcome: z.literal("failed"), error: z.string() }),
  z.object({ attemptId: id, outcome: z.literal("released") }),
]);

export const leaseRequest = z.object({
  requestId: id,
  reports: z.array(report).max(LIMITS.tasksPerRequest).optional(),
  max: z.int().min(0).max(LIMITS.tasksPerRequest),
  waitMs: z.number().min(0).optional(),
});

export const cancelLeaseRequest = z.object({ requestId: id });
export const heartbeatRequest = z.object({ attemptIds: z.array(id).max(MAX_ATTEMPTS_HELD) });

export const claimEffectRequest = z.object({
  attemptId: id,
  key: z.string().min(1).max(LIMITS.effectKeyLength),
  claimId: id,
});
export const finishEffectRequest = claimEffectRequest.extend({ outcome: z.enum(["done", "failed"]) });

export const publishHeaders = z.object({ "idempotency-key": z.string().min(1).max(LIMITS.effectKeyLength).optional() });

export const publishRequest = z.strictObject({
  pool: z.string(),
  queue: z.string().optional(),
  payloads: z.array(bytes).max(MAX_TASKS_PUBLISHED),
});
