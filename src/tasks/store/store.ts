import type { BatchRecord, StoredBatch, Task } from "../rules/model.js";

export type BlobKind = "payloads" | "results" | "errors";

export interface Blob {
  readonly batch: string;
  readonly number: number;
  /** The attempt that gave a result; otherwise 0. */
  readonly attempt: number;
  readonly atMs: number;
  readonly bytes: Buffer;
}

/** A claim of `once`. */
export interface Effect {
  readonly batch: string;
  readonly key: string;
  readonly claimId: string;
  readonly attemptId: string;
  readonly atMs: number;
  readonly finished: boolean;
}

/** One transaction. */
export interface Changes {
  readonly records: BatchRecord[];
  readonly tasks: { readonly batch: string; readonly task: Task }[];
  /** Tasks that are done or expired: their rows and payloads go. */
  readonly gone: { readonly batch: string; readonly number: number }[];
  readonly blobs: Record<BlobKind, Blob[]>;
  /** In order. A claim is ignored where the key has one; the others act only on their own claim. */
  readonly effects: { readonly step: "claim" | "finish" | "free"; readonly effect: Effect }[];
  /** A batch's results, errors and effects from before a time go. */
  readonly trimmed: { readonly batch: string; readonly beforeMs: number }[];
  readonly removedBatches: string[];
}

export function noChanges(): Changes {
  const blobs = { payloads: [], results: [], errors: [] };
  return { records: [], tasks: [], gone: [], blobs, effects: [], trimmed: [], removedBatches: [] };
}

/** Rejects with an `InputError` for a store that a newer version has written, and leaves it untouched. */
export interface TaskStore {
  /** For messages: a path, or a URL without secrets. */
  readonly label: string;
  /** Makes the caller the only writer, and gives its term: a count of takeovers, from 1. Creates the schema where there is none. */
  takeOver(): Promise<number>;
  /** Needs no term, and creates nothing. */
  load(): Promise<StoredBatch[]>;
  /** Durable once it resolves. Refused, as a whole, once a later term has begun. */
  commit(term: number, changes: Changes): Promise<void>;
  /** Those that exist among the numbers, in order. */
  blobs(kind: BlobKind, batch: string, numbers: readonly number[]): Promise<Blob[]>;
  /** When the first of a batch's blobs from this number on was written. */
  firstStoredAtMs(kind: BlobKind, batch: string, fromNumber: number): Promise<number | undefined>;
  effect(batch: string, key: string): Promise<Effect | undefined>;
  unfinishedEffects(batch: string, limit: number): Promise<Effect[]>;
  close(): Promise<void>;
}
