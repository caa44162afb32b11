import { InputError } from "../../model/problems.js";

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const TAB = 0x09;
const CARRIAGE_RETURN = 0x0d;
const BLANKS: ReadonlySet<number> = new Set(Buffer.from(" \r"));
const BOM = Buffer.from("\uFEFF");
const REMEDY = "Mend the quotes or, if they are plain text, use --no-quotes";

/**
 * Two stray quotes can pair up into well-formed CSV. They show by enclosing lines that are each a whole row. Quoted
 * text seldom holds a tab, but often a comma, so with other separators it takes more lines to be sure.
 */
const ROWS_THAT_SHOW_STRAY_QUOTES = { tabs: 2, others: 10 };

/** By byte. Every byte of the input is looked up, and this is faster than a set. */
const tableOf = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(characters.includes(String.fromCharCode(byte))));

/** Follows CSV's quoting. A quote opens only at the start of a field, so `5" disk` is plain text. */
export class Quoting {
  /** The line that is being read, from 1. */
  line = 1;
  #state: "field-start" | "plain" | "quoted" | "closing" | "closed" = "field-start";
  #offset = 0;
  /** The bytes after which a quote opens a field. */
  #isSeparator = tableOf(",;\t|");
  readonly #headerSeparators = new Set<number>();
  /** How many separators the header has. Unset while it is being read. */
  #rowWidth: number | undefined;
  #previousByte = NEWLINE;
  #openedOnLine = 0;
  /** The open quote follows a separator that the header does not have, so it may be in the middle of a field. */
  #mayBeText = false;
  #separatorsInLine = 0;
  #tabsInHeader = 0;
  /** The lines of the present record, or `NaN` once one of them is not as wide as the header. */
  #rowLikeLines = 0;

  /** Where the next record ends in `chunk`, or -1. */
  recordEnd(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (this.#offset < BOM.length && byte === BOM[this.#offset++]) continue;
      this.#read(byte);
      this.#previousByte = byte;
      if (byte === NEWLINE && this.#endLine()) return at;
    }
    return -1;
  }

  /** Call at the end of the input. */
  finish(): void {
    if (this.#state === "quoted") this.#refuse("is never closed");
    if (this.#previousByte !== NEWLINE) this.#endLine();
  }

  #read(byte: number): void {
    const isSeparator = this.#isSeparator[byte] === 1;
    if (isSeparator) this.#countSeparator(byte);
    const state = this.#state;
    if (state === "quoted") {
      if (byte === QUOTE) this.#state = "closing";
    } else if (isSeparator || byte === NEWLINE) {
      this.#state = "field-start";
    } else if (state === "field-start" && byte === QUOTE) {
      this.#state = "quoted";
      this.#openedOnLine = this.line;
      this.#mayBeText = this.#previousByte !== NEWLINE && !this.#headerSeparators.has(this.#previousByte);
    } else if (state === "field-start" || state === "plain") {
      this.#state = "plain";
    } else if (state === "closing" && byte === QUOTE) {
      this.#state = "quoted";
    } else if (BLANKS.has(byte)) {
      this.#state = "closed";
    } else if (this.#previousByte === CARRIAGE_RETURN || (this.#mayBeText && this.#openedOnLine === this.line)) {
      // Lines that end with CR alone are refused elsewhere, by that name.
      this.#state = "plain";
    } else {
      this.#refuse(`closes in the middle of a field${this.#openedOnLine === this.line ? "" : ` on line ${this.line}`}`);
    }
  }

  #countSeparator(byte: number): void {
    if (this.#rowWidth === undefined && this.#state !== "quoted") {
      this.#headerSeparators.add(byte);
      if (byte === TAB) this.#tabsInHeader++;
    }
    if (this.#headerSeparators.has(byte)) this.#separatorsInLine++;
  }

  /** True if the record ends with it. */
  #endLine(): boolean {
    const width = this.#separatorsInLine;
    this.#rowLikeLines += width > 0 && width === this.#rowWidth ? 1 : Number.NaN;
    const endsRecord = this.#state !== "quoted";
    if (endsRecord) this.#endRecord(width);
    this.#separatorsInLine = 0;
    this.line++;
    return endsRecord;
  }

  #endRecord(width: number): void {
    const hasTabs = this.#tabsInHeader > 0;
    if (this.#rowLikeLines >= ROWS_THAT_SHOW_STRAY_QUOTES[hasTabs ? "tabs" : "others"]) {
      this.#refuse(`encloses whole rows, up to line ${this.line}`);
    }
    this.#rowLikeLines = 0;
    if (this.#rowWidth !== undefined) return;
    this.#rowWidth = hasTabs ? this.#tabsInHeader : width;
    if (hasTabs) this.#isSeparator = tableOf("\t");
  }

  #refuse(cause: string): never {
    throw new InputError(`the quote that opens on line ${this.#openedOnLine} ${cause}. ${REMEDY}`);
  }
}
