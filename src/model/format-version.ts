import { InputError } from "./problems.js";

/**
 * Throws for stored data that a later release wrote, before anything is done with it.
 * `found` is the data's own mark of its version. Data without a mark is version 1.
 */
export function refuseNewerFormat(what: string, found: unknown, known: number): void {
  if (!(Number(found) > known)) return;
  throw new InputError(
    `${what} was written by a newer version of Poolwright (format ${Number(found)}; this one reads ${known}). ` +
      "It was left untouched",
  );
}
