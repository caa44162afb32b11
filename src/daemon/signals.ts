/** A terminal signals the whole process group, and `npm` then passes the same signal on once more. */
const ECHO_MS = 500;

export interface Stoppable {
  stop(): void;
  stopAtOnce(): void;
}

/** The first of these signals stops it in good order, and a second at once. */
export function stopOnSignals(signals: readonly NodeJS.Signals[], target: Stoppable): void {
  let firstAtMs: number | undefined;
  const onSignal = (): void => {
    if (firstAtMs === undefined) target.stop();
    else if (performance.now() - firstAtMs > ECHO_MS) target.stopAtOnce();
    firstAtMs ??= performance.now();
  };
  for (const signal of signals) process.on(signal, onSignal);
}
