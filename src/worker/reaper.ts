import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/** Keeps a list of process groups, and kills those that are on it when its input ends. */
const SCRIPT = `
trap '' HUP INT TERM
groups=' '
while read -r change group; do
  if [ "$change" = + ]; then groups="$groups$group "; else groups="\${groups%% $group *} \${groups#* $group }"; fi
done
for group in $groups; do kill -s KILL -- "-$group"; done`;

let reaper: Socket | undefined;

/** A process cannot clean up after its own SIGKILL, but the kernel then closes its pipe to this one shell. */
export function startReaper(): void {
  if (reaper?.writable) return;
  const shell = spawn("/bin/sh", ["-c", SCRIPT], { detached: true, stdio: ["pipe", "ignore", "ignore"], cwd: "/" });
  // An image without a shell is a container, whose end takes every process with it.
  shell.on("error", () => {}).unref();
  reaper = (shell.stdin as Socket | undefined)?.on("error", () => {}).unref();
}

/** Has a process group killed if this process dies. The function that it returns kills the group now. */
export function guardGroup(leaderPid: number): () => void {
  const guardian = reaper;
  guardian?.write(`+ ${leaderPid}\n`);
  return () => {
    try {
      process.kill(-leaderPid, "SIGKILL");
    } catch {
      // All of it has ended.
    }
    guardian?.write(`- ${leaderPid}\n`);
  };
}
