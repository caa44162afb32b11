import { InputError } from "../model/problems.js";
import { LIMITS } from "../protocol/worker.js";
import { checkHeader, checkNotTitle, MAX_HEADER_BYTES } from "./csv-header.js";
import { BYTES_LIMIT } from "./payloads.js";

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const FIELD_SEPARATORS = new Set(Buffer.from(",;\t|\n"));
const BOM = Buffer.from("\uFEFF");

export const DEFAULT_PACKAGE_SIZE = 1000;

export interface Splitting {
  /** Lines to a package. */
  readonly packageSize: number;
  /** The input is CSV: its first record goes before every package, and a line break within quotes ends no record. */
  readonly header?: boolean | undefined;
}

/** A stretch of the input. The header, if there is one, is part 0 and comes whole; packages count from 1. */
export interface Piece {
  readonly part: number;
  readonly bytes: Buffer;
  readonly endsPart: boolean;
}

/** Follows CSV's quoting. A quote opens only at the start of a field, so `5" disk` is plain text. */
class Quoting {
  #state: "field-start" | "plain" | "quoted" | "closing" = "field-start";
  #offset = 0;
  #line = 1;
  #openedOnLine = 0;

  /** Where the next record ends in `chunk`, or -1. */
  recordEnd(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (this.#offset < BOM.length && byte === BOM[this.#offset++]) continue;
      if (byte === NEWLINE) this.#line++;
      if (this.#state === "quoted") {
        if (byte === QUOTE) this.#state = "closing";
      } else if (byte === QUOTE && this.#state !== "plain") {
        if (this.#state === "field-start") this.#openedOnLine = this.#line;
        this.#state = "quoted";
      } else {
        this.#state = FIELD_SEPARATORS.has(byte) ? "field-start" : "plain";
        if (byte === NEWLINE) return at;
      }
    }
    return -1;
  }

  checkClosed(): void {
    if (this.#state === "quoted")
      throw new InputError(`the quote that opens on line ${this.#openedOnLine} is never closed`);
  }
}

/** Cuts bytes at line feeds and changes none, so any line ending and any encoding that extends ASCII passes through. */
export async function* cut(chunks: AsyncIterable<Buffer>, splitting: Splitting): AsyncGenerator<Piece> {
  let header = Buffer.alloc(0);
  let isBelowHeader = false;
  for await (const piece of piecesOf(chunks, splitting)) {
    if (piece.part > 0) {
      if (isBelowHeader) checkNotTitle(header, piece.bytes);
      isBelowHeader = false;
      yield piece;
      continue;
    }
    header = Buffer.concat([header, piece.bytes]);
    if (!piece.endsPart && header.length <= MAX_HEADER_BYTES) continue;
    checkHeader(header);
    isBelowHeader = true;
    yield { ...piece, bytes: header };
  }
}

async function* piecesOf(chunks: AsyncIterable<Buffer>, { packageSize, header }: Splitting): AsyncGenerator<Piece> {
  const quoting = header ? new Quoting() : undefined;
  let part = header ? 0 : 1;
  let linesLeft = header ? 1 : packageSize;
  let isOpen = false;
  for await (const chunk of chunks) {
    let start = 0;
    for (let from = 0; ; ) {
      from = 1 + (quoting ? quoting.recordEnd(chunk, from) : chunk.indexOf(NEWLINE, from));
      if (from === 0) break;
      if (--linesLeft > 0) continue;
      yield { part: part++, bytes: chunk.subarray(start, from), endsPart: true };
      [start, linesLeft, isOpen] = [from, packageSize, false];
    }
    if (start === chunk.length) continue;
    yield { part, bytes: chunk.subarray(start), endsPart: false };
    isOpen = true;
  }
  quoting?.checkClosed();
  if (isOpen) yield { part, bytes: Buffer.alloc(0), endsPart: true };
}

/** Whole packages, each with the header before it. */
export async function* packagesOf(chunks: AsyncIterable<Buffer>, splitting: Splitting): AsyncGenerator<Buffer> {
  let header: Buffer = Buffer.alloc(0);
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const { part, bytes, endsPart } of cut(chunks, splitting)) {
    if (part === 0) {
      header = bytes;
      continue;
    }
    pieces.push(bytes);
    size += bytes.length;
    if (header.length + size > LIMITS.bytes) {
      throw new InputError(`package ${part} is larger than ${BYTES_LIMIT}: lower the package size`);
    }
    if (!endsPart) continue;
    yield Buffer.concat([header, ...pieces]);
    [pieces, size] = [[], 0];
  }
}
