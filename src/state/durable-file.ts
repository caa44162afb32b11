import { mkdir, open, rename } from "node:fs/promises";
import { dirname } from "node:path";

async function synced(path: string, flags: string, text?: string): Promise<void> {
  const handle = await open(path, flags, 0o600);
  try {
    if (text !== undefined) await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Replaces a file, readable by its owner alone. After a crash or a power cut it is either the old or the new. */
export async function writeDurably(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await synced(`${file}.tmp`, "w", text);
  await rename(`${file}.tmp`, file);
  await synced(dirname(file), "r");
}

/** For `.catch` on a read. */
export function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
  return undefined;
}
