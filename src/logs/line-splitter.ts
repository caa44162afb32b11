import { StringDecoder } from "node:string_decoder";

const MAX_LINE_LENGTH = 64 * 1024;

/** Turns bytes that arrive in any pieces into lines. `end` gives a last line that has no line feed. */
export function lineSplitter(onLine: (line: string) => void) {
  const decoder = new StringDecoder();
  let rest = "";
  const end = (): void => {
    if (rest) onLine(rest);
    rest = "";
  };
  const write = (bytes: Uint8Array): void => {
    const lines = (rest + decoder.write(Buffer.from(bytes))).split(/\r?\n/);
    rest = lines.pop() ?? "";
    for (const line of lines) onLine(line);
    if (rest.length > MAX_LINE_LENGTH) end();
  };
  return { write, end };
}
