import { readFile } from "node:fs/promises";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { JOURNAL_VERSION } from "../../journal/journal.js";
import { toExactJson } from "../../journal/log.js";
import { journalQuery, queryJournal } from "../../journal/query.js";
import { charts } from "../chart-data.js";
import { overview } from "../dashboard-data.js";
import type { Monitor, ScalerView } from "../monitor.js";
import { parsed } from "./parse-request.js";

const PAGE_FILES = {
  "/": ["index.html", "text/html; charset=utf-8"],
  "/assets/main.js": ["main.js", "text/javascript; charset=utf-8"],
  "/assets/main.css": ["main.css", "text/css; charset=utf-8"],
  "/assets/icon.svg": ["icon.svg", "image/svg+xml"],
} as const;

const PAGE_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
    ...["base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join("; "),
  "referrer-policy": "same-origin",
};

const overviewQuery = z.object({ pool: z.string().optional() });
const chartsQuery = z.object({ spanMs: z.coerce.number().min(60_000).max(604_800_000) });

/** The metrics, the dashboard with its data, and the journal as `replay` and `record` read it. */
export function registerMonitorRoutes(
  app: FastifyInstance,
  { monitor, scaler }: { readonly monitor: Monitor; readonly scaler: ScalerView },
): void {
  const { metrics, journal } = monitor;
  app.get("/metrics", (_, reply) => {
    reply.type(metrics.contentType);
    return metrics.scrape(scaler.status(), scaler.snapshot(), monitor.settings().intervalMs);
  });

  for (const [path, [file, type]] of Object.entries(PAGE_FILES)) {
    app.get(path, async (_, reply) => {
      const content = await readFile(new URL(`../browser/${file}`, import.meta.url));
      return reply.headers(PAGE_HEADERS).type(type).send(content);
    });
  }
  app.get("/api/dashboard/overview", async ({ query }) => overview(monitor, scaler, parsed(overviewQuery, query).pool));
  app.get("/api/dashboard/charts", async ({ query }) =>
    charts(journal.summaries, parsed(chartsQuery, query).spanMs, monitor.settings().intervalMs),
  );

  app.get("/api/journal", async ({ query }, reply) => {
    const entries = queryJournal(journal, parsed(journalQuery, query));
    return reply.type("application/json").send(toExactJson({ version: JOURNAL_VERSION, entries }));
  });
}
