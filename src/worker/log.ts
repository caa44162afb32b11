import { printable } from "../model/format.js";

export function warn(message: string): void {
  process.stderr.write(`poolwright: ${printable(message)}\n`);
}
