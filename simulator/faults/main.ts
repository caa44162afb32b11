import { inspect } from "node:util";
import yargs from "yargs";
import { hideBin } from "yargs/helpers";
import { counted } from "../../src/model/format.js";
import { drawSetup } from "./draw.js";
import { runSeed } from "./run-seed.js";

const isCount = (value: unknown): boolean => value === undefined || (Number.isSafeInteger(value) && Number(value) >= 1);

const { seed, from, seeds } = yargs(hideBin(process.argv))
  .scriptName("npm run faults --")
  .option("seeds", { type: "number", default: 1000, describe: "how many seeds to run" })
  .option("from", { type: "number", default: 1, describe: "the first of them" })
  .option("seed", { type: "number", describe: "replay this one, and print all that happens" })
  .check((argv) => [argv.seed, argv.from, argv.seeds].every(isCount) || "Seeds are whole numbers from 1")
  .strict()
  .version(false)
  .parseSync();

if (seed === undefined) {
  let failed = 0;
  for (let next = from; next < from + seeds; next++) {
    const violation = await runSeed(next);
    if (!violation) continue;
    failed++;
    console.log(`${violation.message}\n  replay: npm run faults -- --seed ${next}`);
  }
  console.log(`${counted(seeds, "seed")} from ${from}: ${failed} failed`);
  process.exitCode = failed > 0 ? 1 : 0;
} else {
  console.log(inspect(drawSetup(seed), { depth: null, compact: 6, breakLength: 160 }));
  const violation = await runSeed(seed, { trace: console.log });
  console.log(violation?.message ?? "Every invariant held");
  process.exitCode = violation ? 1 : 0;
}
