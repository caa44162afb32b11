import type { Parser } from "../config/parsing/values.js";
import { InputError, messageOf } from "../model/problems.js";

/** For `coerce`: parses a flag's value, and names the flag when it is wrong. Of a repeated flag, the last wins. */
export function flagValue<T>(flag: string, parse: Parser<T>): (value: string | string[]) => T {
  return (value) => {
    try {
      return parse(String([value].flat().at(-1)));
    } catch (error) {
      throw new InputError(`${flag}: ${messageOf(error)}`);
    }
  };
}

/** A flag that takes one value. */
export function valueFlag<T>(flag: string, parse: Parser<T>, describe: string) {
  return { type: "string", requiresArg: true, coerce: flagValue(`--${flag}`, parse), describe } as const;
}
