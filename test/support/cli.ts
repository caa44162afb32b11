import { spawn } from "node:child_process";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "./files.js";

/** The built checkout under test: this one, which `npm test` builds first, unless another is named. */
export const BUILT = process.env.BUILT_CHECKOUT ?? ROOT;
export const builtFile = (source: string) => join(BUILT, "dist/src", source);
export const CLI = builtFile("cli/main.js");

interface Options {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Buffer;
  /** The `main.js` of another build. */
  main?: string;
}

/** Starts `poolwright`. If it still runs when the current test ends, it is stopped. */
export function startCli(args: string[], { cwd, env, input, main = CLI }: Options = {}) {
  const child = spawn(process.execPath, [main, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  // After a SIGKILL its children may keep the pipes open, so "close" would never come.
  const exited = new Promise<number | null>((resolve) => {
    child.once("close", resolve).once("exit", (code, signal) => signal && resolve(code));
  });
  onTestFinished(async () => {
    child.kill("SIGTERM");
    const timer = setTimeout(() => child.kill("SIGKILL"), 15_000);
    await exited;
    clearTimeout(timer);
  });
  return { child, output, exited };
}

export async function runCli(args: string[], options?: Options) {
  const { output, exited } = startCli(args, options);
  const code = await exited;
  return { code, ...output };
}
