/** A run that can never finish. The message names the pools. */
export class StuckError extends Error {
  override readonly name = "StuckError";
}
