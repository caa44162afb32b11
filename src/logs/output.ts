import { messageOf } from "../model/problems.js";
import type { Cluster, OutputStream } from "../ports/cluster.js";
import { withoutSecrets } from "./secrets.js";

const QUOTED_LINES = 5;
const MAX_QUOTE_LENGTH = 500;

export interface Output extends Readonly<Record<OutputStream, string>> {
  /** Why it could not be read. */
  readonly problem?: string | undefined;
}

export const NO_OUTPUT: Output = { stdout: "", stderr: "" };

/** The end of what a worker has written so far, without the values of `env`. Never rejects. */
export async function readOutput(
  cluster: Cluster,
  workerId: string,
  { tailBytes, env }: { readonly tailBytes: number; readonly env: Readonly<Record<string, string>> },
): Promise<Output> {
  const pieces: Record<OutputStream, Uint8Array[]> = { stdout: [], stderr: [] };
  const problem = await cluster
    .logs?.(workerId, { tailBytes, onOutput: (stream, bytes) => pieces[stream].push(bytes) })
    .then(() => undefined, messageOf);
  const textOf = (stream: OutputStream): string => withoutSecrets(Buffer.concat(pieces[stream]).toString(), env);
  return { stdout: textOf("stdout"), stderr: textOf("stderr"), problem };
}

/** The last lines of standard error, or else of standard output, without stack frames, as one line. */
export function lastWords({ stdout, stderr, problem }: Output): string {
  if (problem) return `its output cannot be read (${problem})`;
  return (stderr.trim() || stdout)
    .split("\n")
    .filter((line) => /[\p{L}\p{N}]/u.test(line) && !/^\s+at |^Node\.js v/.test(line))
    .slice(-QUOTED_LINES)
    .map((line) => line.trim())
    .join(" | ")
    .slice(-MAX_QUOTE_LENGTH);
}
