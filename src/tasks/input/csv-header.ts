// A wrong header would be repeated in every package, or swallow the whole file, without a word.
import { InputError } from "../../model/problems.js";

export const MAX_HEADER_BYTES = 1024 * 1024;
export const SAMPLE_BYTES = 16 * 1024;

const SEPARATORS = ["\t", ";", ",", "|"];
const COMMENT_MARK = /^(#|\/\/)/;

function refuse(cause: string): never {
  throw new InputError(`line 1 cannot be the header: ${cause}`);
}

const withoutQuoted = (text: string): string => text.replace(/"[^"]*("|$)/g, '""');

/** Fields with a letter in them. Counting only these keeps a decimal comma from making two. */
const wordsIn = (line: string): number => line.split(/[,;\t|]/).filter((field) => /\p{L}/u.test(field)).length;

const isEmpty = (line: string): boolean => /^[\s,;|]*$/.test(line);
const widthOf = (line: string, separator: string): number => line.split(separator).length;

/** The one that the line has most of, if it has any. */
function separatorOf(line: string): string | undefined {
  return SEPARATORS.filter((one) => line.includes(one)).sort((a, b) => widthOf(line, b) - widthOf(line, a))[0];
}

export function checkHeader(header: Buffer): void {
  if (header.length > MAX_HEADER_BYTES) refuse("it is longer than 1 MB. Lines must end with LF or CRLF");
  const text = header.toString();
  if (text.includes("\0")) refuse("it is UTF-16 or binary. Save the file as UTF-8");
  if (/\r[^\r\n]/.test(withoutQuoted(text))) refuse("its lines end with CR. Save the file with LF or CRLF");
  if (isEmpty(text)) refuse("it is empty. Remove the lines above the header");
}

/** `below` is the input after the header: all of it, or its first `SAMPLE_BYTES`. */
export function checkNothingAboveHeader(header: Buffer, below: Buffer): void {
  const first = header.toString().replace(/^\uFEFF/, "");
  const lines = withoutQuoted(below.toString("utf8", 0, SAMPLE_BYTES)).split("\n");
  if (below.length >= SAMPLE_BYTES && lines.length > 1) lines.pop();
  const rows = lines.filter((line) => !isEmpty(line));
  const remedy = "Remove the lines above the header or, if it is the header, put its first field in quotes";
  if (isComment(withoutQuoted(first), rows)) refuse(`it looks like a comment. ${remedy}`);
  if (isTitle(first, rows)) refuse(`it looks like a title. ${remedy}`);
}

/** A header may begin with `#` too, as in `#id,name`. It is then as wide as its rows, and no other comment follows it. */
function isComment(first: string, rows: readonly string[]): boolean {
  const hasMark = (line: string): boolean => COMMENT_MARK.test(line);
  const [next] = rows;
  if (!hasMark(first) || next === undefined) return false;
  if (hasMark(next) && !rows.every(hasMark)) return true;
  const separator = separatorOf(first);
  return separator !== undefined && widthOf(next, separator) !== widthOf(first, separator);
}

/** A line of one field is a title if several words come next, or if a table begins further down. */
function isTitle(first: string, rows: readonly string[]): boolean {
  if (first.includes('"') || /[,;\t|]\s*[^\s,;|]/.test(first)) return false;
  const at = rows.findIndex((line) => wordsIn(line) >= 2);
  const [names, ...table] = at < 0 ? [] : rows.slice(at);
  if (names === undefined) return false;
  if (rows.slice(0, at).every((line) => wordsIn(line) === 0)) return true;
  const separator = separatorOf(names) ?? "";
  return table.length > 0 && table.every((line) => widthOf(line, separator) === widthOf(names, separator));
}
