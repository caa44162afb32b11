import { closeSync, openSync, writeFileSync } from "node:fs";
import { notWritable } from "../../src/config/parsing/text-file.js";

const FLUSH_AT_LENGTH = 1 << 16;

/** Writes as it goes, without the event loop, which a simulation never yields to. Opened first, so a bad path fails at once. */
export class OutputFile {
  private readonly descriptor: number;
  private pending = "";

  constructor(file: string) {
    try {
      this.descriptor = openSync(file, "w");
    } catch (error) {
      throw notWritable(file, error);
    }
  }

  write(text: string): void {
    this.pending += text;
    if (this.pending.length >= FLUSH_AT_LENGTH) this.flush();
  }

  close(): void {
    this.flush();
    closeSync(this.descriptor);
  }

  private flush(): void {
    writeFileSync(this.descriptor, this.pending);
    this.pending = "";
  }
}
