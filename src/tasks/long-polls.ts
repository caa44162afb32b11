/** Requests that are held until there is something to tell them, grouped by what they wait for. */
export class LongPolls<Request, Answer> {
  readonly #groups = new Map<string, Map<Request, (answer?: Answer) => void>>();

  /** Gives `undefined` when the time is up, the caller has gone or it is dismissed. */
  wait(group: string, request: Request, waitMs: number, signal?: AbortSignal): Promise<Answer | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const waiting = this.#groups.get(group) ?? new Map();
    this.#groups.set(group, waiting);
    return new Promise((resolve) => {
      const giveUp = (): void => end();
      const timer = setTimeout(giveUp, waitMs);
      const end = (answer?: Answer): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        waiting.delete(request);
        if (waiting.size === 0) this.#groups.delete(group);
        resolve(answer);
      };
      signal?.addEventListener("abort", giveUp);
      waiting.set(request, end);
    });
  }

  groups(): Iterable<string> {
    return this.#groups.keys();
  }

  /** Each request with the function that answers it, longest waiting first. */
  in(group: string): Iterable<[Request, (answer?: Answer) => void]> {
    return this.#groups.get(group) ?? [];
  }

  dismiss(matches: (request: Request) => boolean): void {
    for (const waiting of this.#groups.values()) {
      for (const [request, end] of waiting) if (matches(request)) end();
    }
  }
}
