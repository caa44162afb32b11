import { z } from "zod";
import { HttpClient, HttpError } from "../../http/client.js";
import { excerpt, parseReply } from "../replies.js";
import type { PrometheusSource } from "./settings.js";

/** The server gives up on a slow query before we give up on the server, so that only its own pools are unknown. */
const SERVER_SHARE = 0.8;
/** A query that is malformed, that cannot be run, or that has timed out. */
const QUERY_FAILED = [400, 422, 503];

const sample = z.tuple([z.number(), z.string()]).transform(([, value]) => Number(value));
const success = z.object({
  data: z.discriminatedUnion("resultType", [
    z.object({ resultType: z.literal("scalar"), result: sample }),
    z.object({
      resultType: z.literal("vector"),
      result: z.array(z.object({ metric: z.record(z.string(), z.string()), value: sample })),
    }),
    z.object({ resultType: z.enum(["matrix", "string"]) }),
  ]),
  warnings: z.array(z.string()).default([]),
});
const failure = z.object({ error: z.string() });

export interface Series {
  readonly metric: Readonly<Record<string, string>>;
  readonly value: number;
}

/** `problem` completes a sentence that begins with the query's name. */
export type Answer = { readonly series: readonly Series[] } | { readonly problem: string };

export class PrometheusApi {
  readonly label: string;
  readonly #client: HttpClient;
  readonly #timeoutMs: number;

  constructor({ url = "", token }: PrometheusSource, timeoutMs: number) {
    const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
    this.#client = new HttpClient({ name: "Prometheus", url, headers, timeoutMs });
    this.#timeoutMs = timeoutMs;
    this.label = this.#client.label;
  }

  /** Rejects when the server fails as a whole. */
  async query(query: string): Promise<Answer> {
    const body = new URLSearchParams({ query, timeout: `${(SERVER_SHARE * this.#timeoutMs) / 1000}` });
    try {
      const reply = await this.#client.request("POST", "/api/v1/query", { body });
      const { data, warnings } = parseReply(success, reply.body, this.label);
      // A server that could not reach some of its stores answers with the rest, which would read as fewer tasks.
      if (warnings[0] !== undefined) return { problem: `may have a partial answer: ${excerpt(warnings[0])}` };
      if (data.resultType === "scalar") return { series: [{ metric: {}, value: data.result }] };
      if (data.resultType === "vector") return { series: data.result };
      return { problem: `gives a ${data.resultType}, not a number or an instant vector` };
    } catch (error) {
      const isOfQuery = error instanceof HttpError && QUERY_FAILED.includes(error.status ?? 0);
      const reason = isOfQuery ? failure.safeParse(error.body).data?.error : undefined;
      if (reason === undefined) throw error;
      return { problem: `has failed: ${excerpt(reason)}` };
    }
  }

  close(): void {
    this.#client.close();
  }
}
