import { renameSync, rmSync } from "node:fs";
import { mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** Always the same name for one file, so that what a crash leaves behind is removed by the next write. */
const draftOf = (file: string): string => join(dirname(file), `.${basename(file)}.partial`);

/** Makes a file's content, or a folder's names, durable. */
export async function syncPath(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

/** The file gets its name only once it is whole and on disk, so a crash or a power cut leaves the old or the new. */
export async function replaceFile(file: string, content: string | AsyncIterable<Buffer>, mode?: number): Promise<void> {
  const draft = draftOf(file);
  await rm(draft, { force: true });
  try {
    await writeFile(draft, content, { flag: "wx", mode });
    await syncPath(draft);
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
  await syncPath(dirname(file));
}

/** For state and secrets: the file, and any folder that is made for it, is its owner's alone. */
export async function replacePrivateFile(file: string, text: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await replaceFile(file, text, 0o600);
}

/** For what need not outlast a power cut. `create` makes a file or a link at the path that it is given. */
export function replaceUnflushed(file: string, create: (draft: string) => void): void {
  const draft = draftOf(file);
  rmSync(draft, { force: true });
  create(draft);
  renameSync(draft, file);
}

/** For `.catch` on a read. */
export function undefinedIfMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
  return undefined;
}
