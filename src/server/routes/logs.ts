import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { type LogEntry, type LogSources, PoolLogs } from "../../logs/pool-logs.js";
import { messageOf } from "../../model/problems.js";
import { parsed } from "./parse-request.js";

/** A reader that falls further behind than this is cut off. */
const MAX_UNSENT_BYTES = 32 * 1024 * 1024;

const logQuery = z.object({
  pool: z.string().min(1),
  worker: z.string().optional(),
  failed: z.stringbool().optional(),
  follow: z.stringbool().optional(),
});

/** Workers' output, as JSON Lines. */
export function registerLogRoutes(app: FastifyInstance, sources: LogSources): void {
  app.get("/api/logs", async ({ query }, reply) => {
    const { raw } = reply;
    const abort = new AbortController();
    raw.once("close", () => abort.abort());
    const begin = (): void => {
      if (raw.headersSent) return;
      reply.hijack();
      raw.writeHead(200, { ...(reply.getHeaders() as object), "content-type": "application/x-ndjson" });
    };
    const emit = (entry: LogEntry): void => {
      begin();
      if (raw.writableLength > MAX_UNSENT_BYTES) raw.destroy();
      else if (!raw.writableEnded) raw.write(`${JSON.stringify(entry)}\n`);
    };
    await new PoolLogs(sources, parsed(logQuery, query), emit).run(abort.signal).catch((error) => {
      if (!raw.headersSent) throw error;
      emit({ type: "problem", text: messageOf(error) });
    });
    begin();
    raw.end();
  });
}
