// Node gives a child sockets where a shell gives pipes, and Linux cannot open a socket by name: with them,
// `sort /dev/stdin` and `echo … > /dev/stderr` fail. Node cannot make a pipe, so one shell makes them for us.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, statSync } from "node:fs";
import type { Socket } from "node:net";

/** For each line it is sent, leaves new, empty pipes on descriptors 3 to 5. Here-documents cost it no fork. */
const SCRIPT = `trap '' HUP INT TERM
while read -r _; do
exec 3<<END 4<<END 5<<END
.
END
.
END
.
END
read -r _ <&3; read -r _ <&4; read -r _ <&5; echo
done`;

export interface Pipe {
  readonly readFd: number;
  readonly writeFd: number;
}
export type StandardPipes = readonly [input: Pipe, output: Pipe, errors: Pipe];

let shell: { readonly pid: number; readonly requests: Socket; readonly replies: Socket } | undefined;
let lastOrder: Promise<unknown> = Promise.resolve();
let isWorthTrying = process.platform === "linux";

/** Gives nothing where sockets do as well, or where there is no shell that makes its here-documents of pipes. */
export function openPipes(): Promise<StandardPipes | undefined> {
  const order = lastOrder.then(() => (isWorthTrying ? borrowPipes() : undefined)).catch(giveUp);
  lastOrder = order;
  return order;
}

async function borrowPipes(): Promise<StandardPipes | undefined> {
  if (!shell?.replies.readable) shell = await startShell();
  const { pid, requests, replies } = shell;
  await new Promise((resolve, reject) => {
    replies.ref().once("close", reject);
    replies.once("data", () => resolve(replies.unref().off("close", reject)));
    requests.write("\n");
  });
  if (!statSync(`/proc/${pid}/fd/3`).isFIFO()) return giveUp();
  const pipeAt = (fd: number): Pipe => {
    const path = `/proc/${pid}/fd/${fd}`;
    return { readFd: openSync(path, "r"), writeFd: openSync(path, "w") };
  };
  return [pipeAt(3), pipeAt(4), pipeAt(5)];
}

async function startShell(): Promise<NonNullable<typeof shell>> {
  const child = spawn("/bin/sh", ["-c", SCRIPT], { stdio: ["pipe", "pipe", "ignore"], cwd: "/" });
  await once(child, "spawn");
  child.unref();
  const requests = (child.stdin as Socket).on("error", () => {}).unref();
  return { pid: child.pid as number, requests, replies: (child.stdout as Socket).on("error", () => {}) };
}

function giveUp(): undefined {
  isWorthTrying = false;
  shell?.requests.end();
}
