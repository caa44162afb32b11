import { closest } from "fastest-levenshtein";

const MAX_NAME_LENGTH = 80;

/** The valid name that `given` most likely stands for, letter case aside. */
export function nearest(given: string, valid: readonly string[]): string {
  const wanted = given.slice(0, MAX_NAME_LENGTH).toLowerCase();
  const names = valid.map((name) => name.toLowerCase());
  // Edit distance alone would take "mni" for "env", and "mem" for "max".
  const lettersOf = (name: string): string => [...name].sort().join("");
  const likely = names.filter(
    (name) => lettersOf(name) === lettersOf(wanted) || (wanted.length >= 3 && name.includes(wanted)),
  );
  return valid[names.indexOf(closest(wanted, likely.length > 0 ? likely : names))] ?? "";
}

/** `unknown key "memroy"; did you mean "memory"?` */
export function unknownName(kind: string, given: string, valid: readonly string[]): string {
  const unknown = `unknown ${kind} "${given.slice(0, MAX_NAME_LENGTH)}"`;
  return valid.length === 0 ? unknown : `${unknown}; did you mean "${nearest(given, valid)}"?`;
}
