import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { hasStatus } from "../../../http/client.js";
import type { KubeApi } from "./api.js";
import type { KubeObject } from "./objects.js";

/** The server ends a watch after this long. One that it has not ended a while later is a dead connection. */
const WATCH_S = 60;
const WATCH_OVERDUE_MS = (WATCH_S + 15) * 1000;
/** A watch that ended sooner is opened again by the next read, so that a faulty proxy causes no busy loop. */
const MIN_WATCH_MS = 1000;

interface WatchEvent<Raw> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  readonly object: Raw;
}

export interface MirrorOptions<Raw, Kept> {
  readonly path: string;
  /** The little that is kept of an object; nothing if it is of no interest. */
  summarize(object: Raw): Kept | undefined;
  /** Gets the last that was known of an object that is gone. */
  onGone?(kept: Kept): void;
}

/** A copy of a collection, listed once and then kept current by a watch. */
export class Mirror<Raw extends KubeObject, Kept> {
  readonly #api: KubeApi;
  readonly #options: MirrorOptions<Raw, Kept>;
  readonly #closed = new AbortController();
  #byUid = new Map<string, Kept>();
  /** Where the next watch goes on from. Unset when the collection must be listed first. */
  #version: string | undefined;
  #watching: Promise<void> | undefined;

  constructor(api: KubeApi, options: MirrorOptions<Raw, Kept>) {
    this.#api = api;
    this.#options = options;
  }

  /** Rejects unless a watch is open, so that an old copy is never taken for the cluster's state. */
  async follow(): Promise<void> {
    this.#watching ??= this.#connect().catch((error) => {
      this.#watching = undefined;
      throw error;
    });
    await this.#watching;
  }

  values(): Iterable<Kept> {
    return this.#byUid.values();
  }

  close(): void {
    this.#closed.abort();
  }

  async #connect(): Promise<void> {
    const stream = await this.#open().catch((error) => {
      if (!hasStatus(error, 410)) throw error;
      this.#version = undefined;
      return this.#open();
    });
    void this.#consume(stream);
  }

  async #open(): Promise<Readable> {
    this.#version ??= await this.#list();
    const query = { watch: true, resourceVersion: this.#version, allowWatchBookmarks: true, timeoutSeconds: WATCH_S };
    return this.#api.send("GET", this.#options.path, { query, responseType: "stream", signal: this.#closed.signal });
  }

  async #list(): Promise<string> {
    const listed = new Map<string, Kept>();
    let version = "";
    for await (const { metadata, items } of this.#api.pages<Raw>(this.#options.path)) {
      version = metadata.resourceVersion;
      for (const object of items) {
        const kept = this.#options.summarize(object);
        if (kept) listed.set(object.metadata.uid, kept);
      }
    }
    for (const [uid, kept] of this.#byUid) if (!listed.has(uid)) this.#options.onGone?.(kept);
    this.#byUid = listed;
    return version;
  }

  async #consume(stream: Readable): Promise<void> {
    const openedAtMs = performance.now();
    const lines = createInterface({ input: stream });
    const end = (): void => lines.close();
    const overdue = setTimeout(end, WATCH_OVERDUE_MS).unref();
    this.#closed.signal.addEventListener("abort", end);
    try {
      for await (const line of lines) if (!this.#apply(JSON.parse(line))) break;
    } catch {
      // The connection broke. The next watch goes on from the last whole event, or says why it cannot.
    }
    clearTimeout(overdue);
    this.#closed.signal.removeEventListener("abort", end);
    stream.on("error", () => {}).destroy();
    this.#watching = undefined;
    if (!this.#closed.signal.aborted && performance.now() - openedAtMs >= MIN_WATCH_MS) this.follow().catch(() => {});
  }

  /** False when the watch cannot go on, mostly because its history has expired (410). */
  #apply({ type, object }: WatchEvent<Raw>): boolean {
    this.#version = type === "ERROR" ? undefined : object.metadata.resourceVersion;
    if (type === "ERROR" || type === "BOOKMARK") return type === "BOOKMARK";
    const kept = this.#options.summarize(object);
    if (kept && type !== "DELETED") this.#byUid.set(object.metadata.uid, kept);
    else this.#byUid.delete(object.metadata.uid);
    if (kept && type === "DELETED") this.#options.onGone?.(kept);
    return true;
  }
}
