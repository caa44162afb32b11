import { InputError } from "../../model/problems.js";
import { LIMITS } from "../../protocol/worker.js";
import { BYTES_LIMIT } from "../payloads.js";
import type { NumberRange } from "../rules/model.js";
import { checkHeader, checkNothingAboveHeader, MAX_HEADER_BYTES, SAMPLE_BYTES } from "./csv-header.js";
import { Quoting } from "./csv-quoting.js";

const NEWLINE = 0x0a;

export const DEFAULT_PACKAGE_SIZE = 1000;

export interface Splitting {
  /** Lines to a package. */
  readonly packageSize: number;
  /** The input is CSV: its first record goes before every package, and a line break within quotes ends no record. */
  readonly header?: boolean | undefined;
  /** With `header`: false makes quotes plain text, so that every line feed ends a record. */
  readonly quotes?: boolean | undefined;
}

export interface Package {
  readonly payload: Buffer;
  /** Of the input, from 1 and counting the header's. */
  readonly lines?: NumberRange | undefined;
  /** The payload begins with a header of this length. */
  readonly headerBytes?: number | undefined;
  /** Of its content, for a submitter that must recognise it in another input. */
  readonly digest?: string | undefined;
}

/** A stretch of the input. The header, if there is one, is part 0 and comes whole; packages count from 1. */
export interface Piece {
  readonly part: number;
  readonly bytes: Buffer;
  /** Set in the last piece of a part: the lines of the whole part. */
  readonly lines?: NumberRange;
}

/** Cuts bytes at line feeds and changes none, so any line ending and any encoding that extends ASCII passes through. */
export async function* cut(chunks: AsyncIterable<Buffer>, splitting: Splitting): AsyncGenerator<Piece> {
  let header = Buffer.alloc(0);
  /** What follows the header, gathered across packages. Unset before the header, and once it has been judged. */
  let sample: Buffer | undefined;
  for await (const piece of piecesOf(chunks, splitting)) {
    if (piece.part > 0) {
      sample &&= Buffer.concat([sample, piece.bytes.subarray(0, SAMPLE_BYTES)]);
      if (sample && sample.length >= SAMPLE_BYTES) {
        checkNothingAboveHeader(header, sample);
        sample = undefined;
      }
      yield piece;
      continue;
    }
    header = Buffer.concat([header, piece.bytes]);
    if (!piece.lines && header.length <= MAX_HEADER_BYTES) continue;
    checkHeader(header);
    sample = Buffer.alloc(0);
    yield { ...piece, bytes: header };
  }
  if (sample) checkNothingAboveHeader(header, sample);
}

async function* piecesOf(chunks: AsyncIterable<Buffer>, splitting: Splitting): AsyncGenerator<Piece> {
  const { packageSize, header, quotes = true } = splitting;
  const quoting = header && quotes ? new Quoting() : undefined;
  let part = header ? 0 : 1;
  let recordsLeft = header ? 1 : packageSize;
  let [first, nextLine, isAtLineStart, isOpen] = [1, 1, true, false];
  for await (const chunk of chunks) {
    let start = 0;
    for (let from = 0; ; ) {
      from = 1 + (quoting ? quoting.recordEnd(chunk, from) : chunk.indexOf(NEWLINE, from));
      if (from === 0) break;
      nextLine = quoting ? quoting.line : nextLine + 1;
      if (--recordsLeft > 0) continue;
      yield { part: part++, bytes: chunk.subarray(start, from), lines: { first, last: nextLine - 1 } };
      [start, first, recordsLeft, isOpen] = [from, nextLine, packageSize, false];
    }
    if (start === chunk.length) continue;
    [isOpen, isAtLineStart] = [true, chunk.at(-1) === NEWLINE];
    yield { part, bytes: chunk.subarray(start) };
  }
  const last = (quoting?.line ?? nextLine) - (isAtLineStart ? 1 : 0);
  quoting?.finish();
  if (isOpen) yield { part, bytes: Buffer.alloc(0), lines: { first, last } };
}

/** Whole packages, each with the header before it. */
export async function* packagesOf(chunks: AsyncIterable<Buffer>, splitting: Splitting): AsyncGenerator<Package> {
  let header: Buffer = Buffer.alloc(0);
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const { part, bytes, lines } of cut(chunks, splitting)) {
    if (part === 0) {
      header = bytes;
      continue;
    }
    pieces.push(bytes);
    size += bytes.length;
    if (header.length + size > LIMITS.bytes) {
      throw new InputError(`package ${part} is larger than ${BYTES_LIMIT}: lower the package size`);
    }
    if (!lines) continue;
    yield { payload: Buffer.concat([header, ...pieces]), lines, headerBytes: header.length };
    [pieces, size] = [[], 0];
  }
}
