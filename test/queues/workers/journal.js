import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** One task, in the journal that test/e2e/journal.ts reads. */
export async function work(folder, task) {
  appendFileSync(`${folder}/journal`, `begun ${task}\n`);
  if (!existsSync(`${folder}/hurry`)) await sleep(1000);
  appendFileSync(`${folder}/journal`, `done ${task}\n`);
}
