import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replacePrivateFile } from "../files/replace.js";

const fileIn = (stateDir: string): string => join(stateDir, "daemon.url");

/** Lets commands find a daemon that took a free port. Returns the function that withdraws it. */
export async function publishAddress(stateDir: string, url: string): Promise<() => Promise<void>> {
  await replacePrivateFile(fileIn(stateDir), `${url}\n`);
  return () => rm(fileIn(stateDir), { force: true });
}

export function publishedAddress(stateDir: string): string | undefined {
  try {
    return new URL(readFileSync(fileIn(stateDir), "utf8")).origin;
  } catch {
    return undefined;
  }
}
