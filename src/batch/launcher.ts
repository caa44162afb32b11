import { type ChildProcess, fork } from "node:child_process";
import { messageOf } from "../model/problems.js";
import type { FromLauncher, Launch, LaunchEnding, ToLauncher } from "./launcher-messages.js";

/** Runs one command many times, from a small process of its own that kills them all when this one ends. */
export class Launcher {
  readonly #child: ChildProcess;
  readonly #waiting = new Map<string, (ending: LaunchEnding) => void>();
  readonly #ended: Promise<void>;
  #breakdown: LaunchEnding | undefined;

  constructor(command: readonly string[], resultsFolder: string, inputDescriptor: number | undefined) {
    this.#child = fork(new URL("./launcher-process.js", import.meta.url), [resultsFolder, ...command], {
      // A small young generation keeps its memory, and so the cost of each start, low.
      execArgv: ["--max-semi-space-size=1"],
      serialization: "advanced",
      // A signal to our process group must leave it alive, to end the commands.
      detached: true,
      stdio: ["ignore", "ignore", "inherit", "ipc", inputDescriptor ?? "ignore"],
    });
    this.#child.on("message", (message: FromLauncher) => {
      this.#waiting.get(message.attemptId)?.(message);
      this.#waiting.delete(message.attemptId);
    });
    this.#ended = new Promise<string>((resolve) => {
      this.#child.once("exit", (code, signal) => resolve(signal ?? `exit code ${code}`));
      this.#child.on("error", (error) => resolve(messageOf(error)));
    }).then((cause) => {
      this.#breakdown = { outcome: "broken", error: `the process that starts the commands has ended: ${cause}` };
      for (const resolve of this.#waiting.values()) resolve(this.#breakdown);
    });
  }

  /** Resolves once the command has ended. */
  launch(launch: Launch): Promise<LaunchEnding> {
    if (this.#breakdown) return Promise.resolve(this.#breakdown);
    this.#send({ type: "launch", ...launch });
    return new Promise((resolve) => this.#waiting.set(launch.attemptId, resolve));
  }

  abort(attemptId: string): void {
    this.#send({ type: "abort", attemptId });
  }

  /** Kills what still runs. */
  close(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    return this.#ended;
  }

  #send(message: ToLauncher): void {
    // A failure to send is followed by the launcher's end, which is where it is reported.
    this.#child.send(message, () => {});
  }
}
