import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../src/model/problems.js";

/** These take many minutes or write files, so they run only when named. */
const ONLY_WHEN_NAMED = ["chart", "draws", "fidelity", "hpa"];

/** A topic is a file of this folder that exports `run`. */
const topics = readdirSync(import.meta.dirname)
  .filter(
    (file) =>
      file.endsWith(".ts") &&
      /^export async function run\(/m.test(readFileSync(join(import.meta.dirname, file), "utf8")),
  )
  .map((file) => basename(file, ".ts"))
  .sort();

const named = process.argv.slice(2);
if (named.some((topic) => !topics.includes(topic))) {
  console.error(`Usage: npm run bench -- [topic…]\nTopics: ${topics.join(", ")}`);
  console.error(`Run only when named: ${ONLY_WHEN_NAMED.join(", ")}`);
  process.exit(2);
}

for (const topic of named.length > 0 ? named : topics.filter((name) => !ONLY_WHEN_NAMED.includes(name))) {
  console.log(`\n== ${topic} ==\n`);
  try {
    await (await import(`./${topic}.js`)).run();
  } catch (error) {
    console.error(`${topic} failed: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
