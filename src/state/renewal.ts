/** The moment at which a lease's renewal was asked for. Take it before the request, since the keeper's clock starts later. */
export class Renewal {
  readonly #monotonicMs = performance.now();
  readonly #wallMs = Date.now();

  /** By both clocks: the monotonic one stands still while a machine sleeps, and the wall clock may be set back. */
  isYoungerThan(ms: number): boolean {
    return Math.max(performance.now() - this.#monotonicMs, Date.now() - this.#wallMs) < ms;
  }
}
