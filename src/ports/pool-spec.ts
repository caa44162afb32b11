import type { Resources } from "../model/resources.js";
import type { Sizing } from "../model/snapshot.js";

/** Where a pool's queues live: the `queues.*` settings, overridden by `source` in its `worker.yml`. */
export interface QueueSource {
  readonly type: string;
  /** May hold a password. */
  readonly url?: string | undefined;
  /** Which library's layout the queues follow. */
  readonly kind?: string | undefined;
  /** The keys that its type and kind declare. */
  readonly [key: string]: unknown;
}

/** An existing job of the cluster that workers are cloned from. */
export interface Template {
  readonly job: string;
  readonly namespace?: string | undefined;
  readonly group?: string | undefined;
  /** The task that gets the pill. */
  readonly task?: string | undefined;
  /** Present once the job is adopted: the count to restore on release. Its instances count as the pool's workers. */
  readonly adoptedCount?: number | undefined;
}

/** A parsed `worker.yml`. It has either a `shape` with a `command` or an `image`, or a `template`. */
export interface PoolSpec extends Sizing {
  readonly name: string;
  /** Its only queue, or the one of highest priority. */
  readonly queue: string;
  /** Its other queues, in order of priority. */
  readonly lowerQueues?: readonly string[] | undefined;
  /** Where its failed tasks are sent, in the same source. */
  readonly deadLetterQueue?: string | undefined;
  readonly source: QueueSource;
  readonly command?: readonly string[] | undefined;
  readonly shape?: Resources | undefined;
  readonly template?: Template | undefined;
  readonly driver?: string | undefined;
  readonly image?: string | undefined;
  /** Its workers' priority, in the cluster's own scale. */
  readonly priority?: number | undefined;
  /** Those given of the keys that the chosen cluster adds to `worker.yml`. */
  readonly clusterOptions?: Readonly<Record<string, unknown>> | undefined;
  /** An absolute path or a URL. */
  readonly artifact?: string | undefined;
  /** Values may be secrets. */
  readonly env: Readonly<Record<string, string>>;
  /** The folder of its `worker.yml`, where local workers start. */
  readonly folder: string;
  /** The signal that carries the pill, such as `SIGTERM`. */
  readonly pillSignal: string;
  /** Unset: true where the queue hands a killed worker's task out again. */
  readonly interruptible?: boolean | undefined;
  /** Overrides `tasks.deadline`. */
  readonly deadlineMs?: number | undefined;
  /** A digest of what a worker is launched with. A change rolls the workers. */
  readonly launchRevision: string;
  /** A digest of the whole file. A change ends error mode. */
  readonly fileRevision: string;
}

/** In order of priority. */
export function queuesOf({ queue, lowerQueues = [] }: Pick<PoolSpec, "queue" | "lowerQueues">): string[] {
  return [queue, ...lowerQueues];
}

/** Whether it has taken over a job that ran by itself. */
export function isAdopted({ template }: PoolSpec): boolean {
  return template?.adoptedCount !== undefined;
}

/** A pool's folder. Without a `spec` its `worker.yml` is invalid; with one, `excluded` names a missing artifact. */
export type PoolEntry =
  | { readonly name: string; readonly spec: PoolSpec; readonly excluded?: string | undefined }
  | { readonly name: string; readonly spec?: undefined; readonly excluded: string };
