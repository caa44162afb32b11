import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "../../model/problems.js";

const PS_TIMEOUT_MS = 10_000;
const PS_MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export interface ProcessEntry {
  readonly pid: number;
  readonly parentPid: number;
  readonly groupId: number;
  /** To the second. It tells a process from a later one with the same pid. */
  readonly bornAtMs: number;
}

/** With our own pid among them, `ps` fails only when it does not work. */
const selecting = (pid: number): string[] => ["-p", `${pid},${process.pid}`];

/** Rejects rather than give part of the list, in which a live worker would seem to have ended. */
async function ps(args: readonly string[]): Promise<string> {
  const env = { PATH: `${process.env.PATH}:/bin:/usr/bin`, LC_ALL: "C", TZ: "UTC" };
  // Not `timeout`: when that fires just after `ps` has exited, Node drops the unread output and reports success.
  const options = { env, signal: AbortSignal.timeout(PS_TIMEOUT_MS), maxBuffer: PS_MAX_OUTPUT_BYTES };
  try {
    const { stdout } = await promisify(execFile)("ps", args, options);
    if (!stdout.split("\n").some((line) => Number.parseInt(line, 10) === process.pid))
      throw new Error("its list is incomplete");
    return stdout;
  } catch (error) {
    const cause = options.signal.aborted ? "it did not answer in time" : messageOf(error).split("\n")[0];
    throw new Error(`cannot list processes with ps: ${cause}`);
  }
}

/** The live processes, or only the one with `pid`. `ps` is the one source that Linux and macOS share. */
export async function listProcesses(pid?: number): Promise<ProcessEntry[]> {
  const columns = ["pid", "ppid", "pgid", "stat", "lstart"].flatMap((column) => ["-o", `${column}=`]);
  const selection = pid === undefined ? ["-A"] : selecting(pid);
  const stdout = await ps([...selection, ...columns]);
  return stdout
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => state !== undefined && !state.startsWith("Z"))
    .map(([id, parent, group, , ...born]) => ({
      pid: Number(id),
      parentPid: Number(parent),
      groupId: Number(group),
      bornAtMs: Date.parse(`${born.join(" ")} UTC`),
    }))
    .filter((entry) => pid === undefined || entry.pid === pid);
}

/** False also for a process that has overwritten its environment to change its title. */
export async function hasVariable(pid: number, name: string, value: string): Promise<boolean> {
  const lines = (await ps(["eww", "-o", "pid=", "-o", "command=", ...selecting(pid)])).split("\n");
  return lines.some((line) => Number.parseInt(line, 10) === pid && line.split(/\s/).includes(`${name}=${value}`));
}

/** A process that is already gone needs no signal. A negative `pid` is a process group. */
export function sendSignal(pid: number, signal: string): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // macOS answers EPERM for a group that holds only zombies.
    if (code !== "ESRCH" && !(code === "EPERM" && pid < 0)) throw error;
  }
}

/** Kills the group that `pid` leads, and the groups that its descendants have made for themselves. */
export async function killFamily(pid: number): Promise<void> {
  const processes = await listProcesses().catch(() => []);
  const family = new Set([pid]);
  const groups = new Set([pid]);
  for (const member of family) {
    for (const { pid: relative, parentPid, groupId } of processes) {
      if (parentPid !== member && groupId !== member) continue;
      family.add(relative);
      groups.add(groupId);
    }
  }
  for (const group of groups) if (family.has(group)) sendSignal(-group, "SIGKILL");
}
