import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { MAX_WORKERS } from "../../config/pools/pool-fields.js";
import { snapshotForm } from "../../config/snapshots/form.js";
import { formatCount } from "../../model/format.js";
import type { Control, Scaler } from "../../scaler/api.js";
import { Refusal } from "../refusal.js";
import { parsed } from "./parse-request.js";

const pool = z.string().min(1);
const PIN_SIZES = `must be a whole number from 0 to ${formatCount(MAX_WORKERS)}`;
const LAST_DATE_MS = 8.64e15;
const controlSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.enum(["pause", "resume"]), pool: pool.optional() }),
  z.strictObject({
    type: z.literal("pin"),
    pool,
    workers: z.number().refine((count) => Number.isInteger(count) && count >= 0 && count <= MAX_WORKERS, PIN_SIZES),
    untilMs: z.number().max(LAST_DATE_MS),
  }),
  z.strictObject({ type: z.enum(["unpin", "clear-error", "roll"]), pool }),
]) satisfies z.ZodType<Control>;

export interface ScalerRouteParts {
  readonly scaler: Scaler;
  /** Settles after the first iteration, before which the scaler has read neither its state nor the cluster. */
  readonly ready?: Promise<void> | undefined;
  /** Lets the next iteration begin at once. */
  readonly onControl?: (control: Control) => void;
}

export function registerScalerRoutes(app: FastifyInstance, { scaler, ready, onControl }: ScalerRouteParts): void {
  async function requireLeader(): Promise<void> {
    await ready;
    const { role, warnings } = scaler.health();
    if (role === "dry-run") throw new Refusal(503, "this daemon is a dry run, and changes nothing");
    if (role === "standby") throw new Refusal(503, ["this daemon is a standby", ...warnings].join("; "));
  }

  // A failing back end is no reason to restart the daemon, so it does not show here.
  app.get("/healthz", async () => ({ status: "ok", role: scaler.health().role }));

  app.get("/api/status", async () => {
    await ready;
    return scaler.status();
  });

  app.get("/api/snapshot", async () => {
    await ready;
    const { role, warnings } = scaler.health();
    if (role === "standby") await requireLeader();
    const snapshot = scaler.snapshot();
    if (!snapshot) throw new Refusal(503, ["no iteration has seen the cluster yet", ...warnings].join("; "));
    return snapshotForm(snapshot);
  });

  app.post("/api/controls", async ({ body }) => {
    const control = parsed(controlSchema, body);
    await requireLeader();
    await scaler.control(control);
    onControl?.(control);
    return scaler.status();
  });

  app.get("/v1/worker/pill", async ({ worker }) => {
    await requireLeader();
    return { pill: scaler.hasPill(worker.id) };
  });

  app.post("/v1/worker/drained", async ({ worker }) => {
    await requireLeader();
    scaler.reportDrained(worker.id);
    return {};
  });
}
