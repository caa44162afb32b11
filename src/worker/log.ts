import { printable } from "../model/format.js";

const ignore = (): void => {};

/** A log on a full disk, or in a closed pipe, would otherwise end the process with its tasks and results. */
export function ignoreLogFailures(): void {
  for (const stream of [process.stdout, process.stderr]) stream.off("error", ignore).on("error", ignore);
}

export function warn(message: string): void {
  ignoreLogFailures();
  process.stderr.write(`poolwright: ${printable(message)}\n`);
}
