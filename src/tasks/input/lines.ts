import { InputError } from "../../model/problems.js";
import { packagesOf } from "./packages.js";

// Latin-1 gives each byte a character of its own, so these match bytes.
const UTF8_MARK = /^\xef\xbb\xbf/;
const UTF16_START = /^(\xff\xfe|\xfe\xff).*\0/s;

/** The lines that are not blank, without their endings or a byte-order mark, and otherwise byte for byte. */
export async function* taskLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let isFirst = true;
  for await (const line of linesOf(chunks)) {
    if (isFirst) checkFirstLine(line);
    isFirst = false;
    const text = line.replace(UTF8_MARK, "").replace(/\r?\n$/, "");
    if (/[^ \t\r]/.test(text)) yield Buffer.from(text, "latin1");
  }
}

async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  try {
    for await (const { payload } of packagesOf(chunks, { packageSize: 1 })) yield payload.toString("latin1");
  } catch (error) {
    throw error instanceof InputError ? new InputError("it has a line that is too long for a task") : error;
  }
}

/** Such a file would be published without a word, as garbled tasks or as one. */
function checkFirstLine(line: string): void {
  if (UTF16_START.test(line)) throw new InputError("it is UTF-16. Save it as UTF-8");
  if (!line.endsWith("\n") && /\r[^\r]/.test(line))
    throw new InputError("its lines end with CR. Save it with LF or CRLF");
}
