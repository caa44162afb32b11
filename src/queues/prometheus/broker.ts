import { unknownReading } from "../replies.js";
import type { Broker, Queue, QueueReport } from "../source.js";
import { type Answer, PrometheusApi } from "./api.js";
import type { PrometheusSource } from "./settings.js";

/** Prometheus's own default. */
const SCRAPE_INTERVAL_MS = 60_000;

const OPTIONAL_KEYS = [
  "inFlightQuery",
  "oldestQuery",
  "publishedQuery",
  "completedQuery",
  "failedQuery",
  "maxWorkersQuery",
] as const;
const KEYS = ["query", ...OPTIONAL_KEYS] as const;
type Key = (typeof KEYS)[number];

/** With neither field, the query is not set or has no series for the queue. */
interface Figure {
  readonly value?: number;
  readonly problem?: string;
}

/** Figures that some exporter gives Prometheus. Each distinct query takes one request, however many queues share it. */
export class PrometheusBroker implements Broker<PrometheusSource> {
  readonly #api: PrometheusApi;

  constructor(source: PrometheusSource, timeoutMs: number) {
    this.#api = new PrometheusApi(source, timeoutMs);
  }

  async read(queues: readonly Queue<PrometheusSource>[]): Promise<QueueReport[]> {
    const askers = new Map<string | undefined, Set<string>>();
    for (const { name, source } of queues) {
      for (const key of KEYS) askers.set(source[key], (askers.get(source[key]) ?? new Set()).add(name));
    }
    const queries = [...askers.keys()].filter((query) => query !== undefined);
    const answers = new Map<string | undefined, Answer>(
      await Promise.all(queries.map(async (query) => [query, await this.#api.query(query)] as const)),
    );
    return queues.map((queue) =>
      this.#report(queue, (key) => {
        const query = queue.source[key];
        return figureOf(queue, answers.get(query), askers.get(query)?.size !== 1);
      }),
    );
  }

  async close(): Promise<void> {
    this.#api.close();
  }

  #report({ name, source }: Queue<PrometheusSource>, figure: (key: Key) => Figure): QueueReport {
    const about = (key: Key, problem: string): string => `on ${this.#api.label}, source.${key} ${problem}`;
    const noSeries = `gives no series for the queue "${name}"`;
    // A dead exporter and a misspelt metric both give an empty result, which says nothing of the queue.
    const { value: ready, problem = noSeries } = figure("query");
    if (ready === undefined) return { reading: unknownReading(about("query", problem)) };

    const figures = new Map(OPTIONAL_KEYS.filter((key) => source[key] !== undefined).map((key) => [key, figure(key)]));
    const countOf = (key: (typeof OPTIONAL_KEYS)[number]): number | undefined => {
      const value = figures.get(key)?.value;
      return value && Math.ceil(value);
    };
    const [oldestSeconds, held, workers] = [
      figures.get("oldestQuery")?.value,
      countOf("failedQuery"),
      countOf("maxWorkersQuery"),
    ];
    const failed = figures.get("failedQuery");
    const hidesOutage = /\bor\b.*\bvector\s*\(/is.test(source.query ?? "");
    return {
      reading: {
        kind: "known",
        ready: Math.ceil(ready),
        inFlight: countOf("inFlightQuery") ?? null,
        published: countOf("publishedQuery"),
        completed: countOf("completedQuery"),
        lagMs: source.scrapeInterval ?? SCRAPE_INTERVAL_MS,
        oldestReadyMs: ready > 0 && oldestSeconds !== undefined ? Math.round(oldestSeconds * 1000) : undefined,
        failures: held === undefined ? undefined : { held },
        cap: workers ? { workers, cause: `its maxWorkersQuery allows ${workers}` } : undefined,
        warnings: [...figures].flatMap(([key, { problem }]) => (problem ? about(key, problem) : [])),
      },
      whyFailuresAreUnknown:
        failed && held === undefined ? about("failedQuery", failed.problem ?? noSeries) : undefined,
      advice: [
        ...[...figures].flatMap(([key, { value, problem }]) =>
          (value ?? problem) === undefined ? about(key, noSeries) : [],
        ),
        ...(hidesOutage ? ["with `or vector(…)` in source.query, a dead exporter reads as an empty queue"] : []),
      ],
    };
  }
}

/** A series belongs to the queue that its label names. One without that label belongs to the only queue that asks. */
function figureOf({ name, source }: Queue<PrometheusSource>, answer: Answer | undefined, isShared: boolean): Figure {
  if (!answer || "problem" in answer) return answer ?? {};
  const { label = "queue" } = source;
  const isLabelled = answer.series.some(({ metric }) => metric[label] !== undefined);
  const [own, ...others] = answer.series.filter(({ metric }) => !isLabelled || metric[label] === name);
  if (!own) return {};
  if (isShared && !isLabelled) return { problem: `serves several queues, so its series need the label "${label}"` };
  if (others.length > 0) return { problem: `gives several series for the queue "${name}"; use sum by (${label})` };
  return own.value >= 0
    ? { value: own.value }
    : { problem: `gives a negative or infinite value, or NaN, for "${name}"` };
}
