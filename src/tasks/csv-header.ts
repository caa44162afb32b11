// A wrong header would be repeated in every package, or swallow the whole file, without a word.
import { InputError } from "../model/problems.js";

export const MAX_HEADER_BYTES = 1024 * 1024;
export const SAMPLE_BYTES = 4096;

function refuse(cause: string): never {
  throw new InputError(`line 1 cannot be the header: ${cause}`);
}

const withoutQuoted = (text: string): string => text.replace(/"[^"]*("|$)/g, "");

/** Fields with a letter in them. Counting only these keeps a decimal comma from making two. */
const wordsIn = (line: string): number => line.split(/[,;\t|]/).filter((field) => /\p{L}/u.test(field)).length;

export function checkHeader(header: Buffer): void {
  if (header.length > MAX_HEADER_BYTES) refuse("it is longer than 1 MB. Lines must end with LF or CRLF");
  const text = header.toString();
  if (text.includes("\0")) refuse("it is UTF-16 or binary. Save the file as UTF-8");
  if (/\r[^\r\n]/.test(withoutQuoted(text))) refuse("its lines end with CR. Save the file with LF or CRLF");
  if (/^[\s,;|]*$/.test(text)) refuse("it is empty. Remove the lines above the header");
}

/** A first line of one field, above a line of several words, is a title above the real header. */
export function checkNotTitle(header: Buffer, below: Buffer): void {
  if (header.includes('"') || /[,;\t|]\s*[^\s,;|]/.test(header.toString())) return;
  const lines = withoutQuoted(below.toString("utf8", 0, SAMPLE_BYTES)).split("\n");
  if (wordsIn(lines.find((line) => wordsIn(line) > 0) ?? "") < 2) return;
  refuse("it looks like a title. Remove the lines above the header or, if it names the only column, put it in quotes");
}
