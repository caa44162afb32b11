import type { FastifyReply, FastifyRequest } from "fastify";
import { Refusal } from "./refusal.js";

/** Less than this is not counted, so that ordinary requests never wait behind large ones. */
const SMALL_BYTES = 256 * 1024;
/** With a lease's own wait of 15 s, this stays within the 30 s after which a worker gives up on its request. */
const MAX_WAIT_MS = 10_000;
/** A peer that stalls must not stop all other large transfers. */
const MAX_HOLD_MS = 10_000;

/** Lowers a reservation once its true size is known. */
export type Shrink = (bytes: number) => void;

interface Waiter {
  readonly bytes: number;
  admit(): void;
}

/** Bounds the bytes that requests have in memory at once. They are admitted in order, and one alone always is. */
export class ByteBudget {
  readonly #limitBytes: number;
  readonly #waiting = new Set<Waiter>();
  #usedBytes = 0;

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  /**
   * Waits for room, which is the request's until its reply has gone. Rejects with a 503, not a 429, because the
   * protocol tells workers that a 4xx is final.
   */
  reserve(bytes: number, { raw }: Pick<FastifyReply, "raw">): Promise<Shrink> {
    if (bytes < SMALL_BYTES) return Promise.resolve(() => {});
    return new Promise((resolve, reject) => {
      let heldBytes = 0;
      const shrink = (toBytes: number): void => {
        const keptBytes = toBytes < SMALL_BYTES ? 0 : Math.min(heldBytes, toBytes);
        this.#usedBytes -= heldBytes - keptBytes;
        heldBytes = keptBytes;
        this.#admitWaiting();
      };
      const end = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
        shrink(0);
        reject(new Refusal(503, "the daemon is busy with other large tasks", { busy: true }));
      };
      let timer = setTimeout(end, MAX_WAIT_MS);
      const waiter = {
        bytes,
        admit: () => {
          heldBytes = bytes;
          clearTimeout(timer);
          timer = setTimeout(end, MAX_HOLD_MS).unref();
          resolve(shrink);
        },
      };
      if (raw.destroyed) return end();
      raw.once("close", end);
      this.#waiting.add(waiter);
      this.#admitWaiting();
    });
  }

  #admitWaiting(): void {
    for (const waiter of this.#waiting) {
      if (this.#usedBytes > 0 && this.#usedBytes + waiter.bytes > this.#limitBytes) return;
      this.#waiting.delete(waiter);
      this.#usedBytes += waiter.bytes;
      waiter.admit();
    }
  }
}

/** A route's `preParsing` hook. Until there is room the body is left unread, so its sender waits. */
export function admitBody(budget: ByteBudget) {
  return async ({ headers, raw, routeOptions: { bodyLimit } }: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const declaredBytes = Number(headers["content-length"] ?? bodyLimit);
    // It will be refused unread.
    if (declaredBytes > bodyLimit) return;
    const readBefore = raw.socket.bytesRead;
    const shrink = await budget.reserve(declaredBytes, reply);
    if (headers["content-length"] === undefined) raw.once("end", () => shrink(raw.socket.bytesRead - readBefore));
  };
}
