import { randomBytes, scryptSync } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { replacePrivateFile, undefinedIfMissing } from "../files/replace.js";
import { refuseNewerFormat } from "../model/format-version.js";

const KEY_BYTES = 32;
/** Format 1 is the key alone, in hexadecimal. A later one begins with the line `version N`. */
const FORMAT = 1;

/** Daemons that share the secret agree on this key. It is slow to derive, so a worker cannot guess the secret from it. */
export function derivedSigningKey(secret: string, owner: string): Buffer {
  return scryptSync(secret, `poolwright worker credentials ${owner}`, KEY_BYTES);
}

export const randomSigningKey = (): Buffer => randomBytes(KEY_BYTES);

/** A random key that outlives the daemon, in a file of its own. */
export async function storedSigningKey(stateDir: string): Promise<Buffer> {
  const file = join(stateDir, "worker.key");
  const text = (await readFile(file, "utf8").catch(undefinedIfMissing)) ?? "";
  refuseNewerFormat(file, /^version (\d+)/.exec(text)?.[1], FORMAT);
  const stored = Buffer.from(text, "hex");
  if (stored.length === KEY_BYTES) return stored;
  const key = randomSigningKey();
  await replacePrivateFile(file, `${key.toString("hex")}\n`);
  return key;
}
