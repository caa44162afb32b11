import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";

export const CONSUMER = join(import.meta.dirname, "consumer.js");
export const TASK_SCRIPT = join(import.meta.dirname, "task.sh");

/** What the workers themselves say they did. A task takes a second, and no time once the test says to hurry. */
export function openJournal() {
  const folder = tempFolder({ journal: "" });
  const published: string[] = [];
  const entries = (event: "begun" | "done", pool = "") =>
    readFileSync(join(folder, "journal"), "utf8")
      .split("\n")
      .filter((line) => line.startsWith(`${event} ${pool}`))
      .map((line) => line.slice(event.length + 1));

  /** Lets the remaining tasks through, and waits until each has been done. */
  async function finish() {
    writeFiles(folder, { hurry: "" });
    await waitFor("every task to be done", () => new Set(entries("done")).size >= published.length);
  }

  return {
    folder,
    entries,
    finish,
    /** New payloads, which the journal then expects. */
    tasks(pool: string, count: number) {
      const payloads = Array.from({ length: count }, (_, index) => `${pool}-${published.length + index}`);
      published.push(...payloads);
      return payloads;
    },
    /** The consumers of a queue finish no task until the function that this returns is called. */
    hold(queue: string) {
      writeFiles(folder, { [`hold-${queue}`]: "" });
      return () => rmSync(join(folder, `hold-${queue}`));
    },
    async progresses(pool: string) {
      const before = entries("done", pool).length;
      await waitFor(`${pool} to finish another task`, () => entries("done", pool).length > before);
    },
    expectEachRanOnce() {
      expect(entries("begun").sort()).toEqual(published.toSorted());
      expect(entries("done").sort()).toEqual(published.toSorted());
    },
    expectNoneLost: () => expect(new Set(entries("done"))).toEqual(new Set(published)),
  };
}
