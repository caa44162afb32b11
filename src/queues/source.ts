import type { Setting, SettingTable, ValuesOf } from "../config/settings/declaration.js";
import type { QueueSource } from "../ports/pool-spec.js";
import type { FailedTasks, QueueReading, TaskSource } from "../ports/queues.js";

// What a queue source declares and implements in its own folder. It knows queues, and nothing of pools.

type CamelCase<Name> = Name extends `${infer Head}-${infer Rest}` ? `${Head}${Capitalize<CamelCase<Rest>>}` : Name;

/** A source with the values of its settings: `queues.acks-late` is `acksLate`, as under `source` in `worker.yml`. */
export type SourceWith<Table extends SettingTable> = QueueSource & {
  readonly [Key in keyof Table as Key extends `queues.${infer Name}` ? CamelCase<Name> : never]?:
    | ValuesOf<Table>[Key]
    | undefined;
};

export interface Queue<Source extends QueueSource = QueueSource> {
  readonly name: string;
  /** Queues of one broker may differ in the keys that do not choose the connection, such as `kind`. */
  readonly source: Source;
  /** It holds another queue's failed tasks, so only its length matters, and it may have no consumer. */
  readonly isDeadLetter?: boolean | undefined;
  /** The variables of its workers, which may say how to write to the broker. */
  readonly workerEnv?: Readonly<Record<string, string>> | undefined;
}

/** A consumer, as its broker sees it. Its tasks beyond the pool's `concurrency` are taken to be prefetched. */
export interface Holder {
  /** A worker's id, if the worker gives it. */
  readonly name: string;
  readonly tasks: number;
  /** Set where the broker keeps a consumer and its tasks after its connection has ended. */
  readonly silentForMs?: number | undefined;
}

export interface QueueReport {
  readonly reading: QueueReading;
  /** Settings or permissions that would show more or lose less. Only `check` prints them. */
  readonly advice?: readonly string[] | undefined;
  /** Overrides what the source declares, where the broker shows it. */
  readonly redelivers?: boolean | undefined;
  /** Who holds the tasks in flight, where a consumer can hold more than it runs, or hold them after its end. */
  readonly holders?: readonly Holder[] | undefined;
  /** Workers take over the tasks of a holder that has been silent for this long. */
  readonly claimAfterMs?: number | undefined;
  /** The broker hands a dead worker's tasks out again only when a worker asks, and until then shows them in flight. */
  readonly hidesAbandoned?: boolean | undefined;
  /** A sentence on what to do about tasks whose holder is gone, for where no worker claims them. */
  readonly abandonedAdvice?: string | undefined;
  /** The source keeps failed tasks, and cannot count them now. */
  readonly whyFailuresAreUnknown?: string | undefined;
  /** `activity` only shows whether a worker waits for a task, which says nothing of one with several slots. */
  readonly showsOnlyWaiting?: boolean | undefined;
}

/** One connection. It connects on demand, bounds every call in time, and rejects with messages that hold no secret. */
export interface Broker<Source extends QueueSource = QueueSource> {
  /** In the order of `queues`, and in a bounded number of requests. A rejection makes them all unknown. */
  read(queues: readonly Queue<Source>[]): Promise<readonly QueueReport[]>;
  /** Advice that costs too much to give with every reading, in the order of `queues`. */
  check?(queues: readonly Queue<Source>[]): Promise<readonly (readonly string[])[]>;
  /**
   * Up to `limit` of the tasks that have failed for good. Gives nothing where it cannot list them.
   * The failed tasks of a queue that `isDeadLetter` are those that it holds.
   */
  failed?(queue: Queue<Source>, limit: number): Promise<FailedTasks | undefined>;
  /**
   * Makes the failed tasks ready again, and gives how many, or nothing where it cannot. The only call that writes.
   * Those of a dead-letter queue go back to the one of `served` that they came from, or else to the first.
   */
  retry?(queue: Queue<Source>, served: readonly Queue<Source>[]): Promise<number | undefined>;
  close(): Promise<void>;
}

export interface BrokerOptions {
  /** The daemon's own task service, or a view of its store. It stays its owner's to close. */
  readonly tasks?: TaskSource | undefined;
  /** `tasks.max-duration`. */
  readonly maxDurationMs: number;
  /** For each request. */
  readonly timeoutMs: number;
}

export interface SourceSetting<T = unknown> extends Setting<T> {
  /** It chooses the connection, as `queues.url` always does: pools that differ in it do not share one. */
  readonly isConnection?: boolean;
  /** It stands in place of `queues.kind`: a source has one or the other, and a pool's own wins over the settings'. */
  readonly replacesKind?: boolean;
  /** `worker.yml` may also write it as a list, which `parse` gets with commas between. */
  readonly isList?: boolean;
}

export type SourceSettings = Readonly<Record<`queues.${string}`, SourceSetting>>;

/** A library that lays its queues out in a broker in its own way, chosen by `queues.kind`. */
export interface Kind {
  /** The keys that only this kind reads. */
  readonly settings?: SourceSettings;
}

/** A key under `source`, and what is wrong with it, as in `url` and `is missing`. */
export interface KeyProblem {
  readonly key: string;
  readonly message: string;
}

/** Loaded with the settings by every command, so it imports no client. */
export interface SourceType<Source extends QueueSource = QueueSource> {
  /** Each is a `queues.*` setting, and in camel case a key under `source` in `worker.yml`. */
  readonly settings: SourceSettings;
  readonly kinds?: Readonly<Record<string, Kind>>;
  /** Its tasks are in the daemon's own task service, which can also publish them and run batches. */
  readonly usesTaskService?: boolean;
  /** Values that are each valid, but that this source cannot use. Required keys are there. */
  problem?(source: Source): KeyProblem | undefined;
  /** Equal for two sources of this type exactly when they are the same broker, whoever logs in. */
  identity(source: Source): string;
  /** What, beside its name, tells a queue from others in its broker, such as a prefix or a consumer group. */
  namespace?(source: Source): unknown;
  /** Whether a killed worker's task is handed out again. */
  redelivers(source: Source): boolean;
  /** Imports the client, and connects to nothing yet. `source` has no `problem`. */
  open(source: Source, options: BrokerOptions): Promise<Broker<Source>>;
}
