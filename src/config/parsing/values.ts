import { ambiguousMark, ungroup } from "../../model/numerals.js";
import { InputError } from "../../model/problems.js";
import { parseDuration, parseNumber } from "../../model/units.js";
import { nearest } from "./nearest.js";

/** Reads one value of a setting, a YAML key or a flag. Throws an `InputError` that says what is wrong with it. */
export type Parser<T> = (text: string) => T;

/** Never quotes the text, which may be a secret. */
export function parseText(text: string): string {
  if (text.includes("\0")) throw new InputError("must not contain a NUL character");
  if (text.includes("\uFFFD")) throw new InputError("is not UTF-8 text: save the file as UTF-8");
  return text;
}

export function parseName(text: string): string {
  if (text.trim() === "") throw new InputError("must not be empty");
  return parseText(text);
}

export function parseBoolean(text: string): boolean {
  if (/^\s*(true|yes|on|1)\s*$/i.test(text)) return true;
  if (/^\s*(false|no|off|0)\s*$/i.test(text)) return false;
  throw new InputError(`"${text.slice(0, 80)}" is neither true nor false`);
}

export function oneOf<const T extends string>(choices: readonly T[]): Parser<T> {
  return (text) => {
    const wanted = text.trim().toLowerCase().replaceAll("_", "-");
    const choice = choices.find((candidate) => candidate.toLowerCase() === wanted);
    if (choice !== undefined) return choice;
    const hint = `did you mean "${nearest(text, choices)}"?`;
    throw new InputError(`"${text.slice(0, 80)}" is not one of ${choices.join(", ")}; ${hint}`);
  };
}

export function between(min: number, max: number, parse: Parser<number> = parseNumber): Parser<number> {
  return (text) => {
    const value = parse(text);
    if (value < min) throw new InputError(`must be at least ${min}, not ${text.trim()}`);
    if (value > max) throw new InputError(`must be at most ${max}, not ${text.trim()}`);
    return value;
  };
}

/** Drops thousands separators. For figures that have no use for three decimals, where `2.400` must not pass for 2.4. */
export function ungrouped(text: string): string {
  const digits = text.trim();
  const plain = ungroup(digits)?.plain ?? text;
  if (ambiguousMark(digits)) throw new InputError(`"${digits}" is ambiguous: if it is ${plain}, write that`);
  return plain;
}

export const parseLargeNumber = (text: string): number => parseNumber(ungrouped(text));

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): Parser<number> {
  const parse = between(min, max, parseLargeNumber);
  return (text) => {
    const value = parse(text);
    if (!Number.isInteger(value)) throw new InputError(`must be a whole number, not ${text.trim()}`);
    return value;
  };
}

export function positive(parse: Parser<number>): Parser<number> {
  return (text) => {
    const value = parse(text);
    if (value <= 0) throw new InputError("must be more than 0");
    return value;
  };
}

/** Reads `word`, such as `never`, as `Infinity`. */
export function orInfinite(word: string, parse: Parser<number>): Parser<number> {
  return (text) => (text.trim().toLowerCase() === word ? Number.POSITIVE_INFINITY : parse(text));
}

/** A duration that is waited out. Node's timers fire at once when set to 25 days or more. */
export function parseTimeout(text: string): number {
  const ms = positive(parseDuration)(text);
  if (ms > 24 * 86_400_000) throw new InputError(`must be at most 24d, not ${text.trim()}`);
  return ms;
}

/** Never quotes the text, which may hold a password. */
export function urlWith(...schemes: string[]): Parser<string> {
  return (text) => {
    const url = URL.parse(parseText(text));
    if (url && schemes.includes(url.protocol.slice(0, -1))) return text.trim().replace(/\/+$/, "");
    const starts = schemes.map((scheme) => `${scheme}://`).join(" or ");
    throw new InputError(`must be a URL that starts with ${starts}, with any / ? # in its password percent-encoded`);
  };
}

export const parseHttpUrl = urlWith("http", "https");

export function listOf<T>(parse: Parser<T>): Parser<T[]> {
  return (text) =>
    text
      .split(/[,;]/)
      .map((item) => item.trim())
      .filter((item) => item !== "")
      .map(parse);
}

export function matching(pattern: RegExp, expected: string): Parser<string> {
  return (text) => {
    if (!pattern.test(text)) throw new InputError(`must be ${expected}`);
    return text;
  };
}

export const parseToken = matching(/^[!-~]+$/, "printable ASCII without spaces");
