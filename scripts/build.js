import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";

const { status } = spawnSync("tsc", { stdio: "inherit" });
chmodSync("dist/src/cli/main.js", 0o755);
process.exitCode = status ?? 1;
