import { InputError } from "../model/problems.js";
import type { NumberRange } from "./rules/model.js";

/** `1..2000000`, both ends included. */
export function parseRange(text: string): NumberRange {
  const [, first, last] = /^\s*(-?\d{1,15})\s*(?:\.\.|-|:)\s*(-?\d{1,15})\s*$/.exec(text) ?? [];
  if (first === undefined) throw new InputError("must be two whole numbers of at most 15 digits, as in 1..2000000");
  if (Number(last) < Number(first)) throw new InputError(`${last} is below ${first}`);
  return { first: Number(first), last: Number(last) };
}

/** The numbers in one package of a range. */
export function rangeOf(
  { first, last, packageSize }: NumberRange & { readonly packageSize: number },
  number: number,
): NumberRange {
  return { first: first + (number - 1) * packageSize, last: Math.min(last, first + number * packageSize - 1) };
}
