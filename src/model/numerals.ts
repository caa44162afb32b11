// How people write numbers. Settings, YAML files and traces all read them by these rules.

export type Mark = "." | ",";

/** A pattern for digits with a decimal point or comma, and no sign or thousands separator. */
export const NUMBER = String.raw`(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?`;

const GROUPED = /^[+-]?[1-9]\d{0,2}([.,_'’\s])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?$/;
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;

/** The mark of a number such as `1,234`, which may be a fraction, or a thousand and more. */
export function ambiguousMark(text: string): Mark | undefined {
  return AMBIGUOUS.exec(text)?.[1] as Mark | undefined;
}

/** Of a number such as `1.234.567,5`: its thousands separator, and the number without it, with a decimal point. */
export function ungroup(text: string): { readonly separator: string; readonly plain: string } | undefined {
  const [, separator, mark = "."] = GROUPED.exec(text) ?? [];
  return separator === undefined ? undefined : { separator, plain: text.replaceAll(separator, "").replace(mark, ".") };
}
