import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { wholeNumber } from "../../config/parsing/values.js";
import { loadSettings } from "../../config/settings/settings.js";
import { Daemon } from "../../daemon/daemon.js";
import { createLog } from "../../daemon/log.js";
import type { Parts } from "../../daemon/parts.js";
import { stopOnSignals } from "../../daemon/signals.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { ScalerEvent } from "../../scaler/api.js";
import { publish } from "../../tasks/batches/submit.js";
import { defineCommand } from "../command.js";
import { emphasized, LEGEND, pictureOf } from "../demo/picture.js";
import { playStory } from "../demo/story.js";
import { flagValue } from "../flag-values.js";
import { print } from "../text/output.js";

const SETTINGS_FILE = fileURLToPath(new URL("../../../../config/demo/poolwright.properties", import.meta.url));
/** While no worker changes, the figures are shown this often. */
const REFRESH_MS = 5000;

const introduction = (
  url: string,
): string => `Three pools share two nominal nodes, with real worker processes. Ctrl-C ends it.

Dashboard: ${url}/
In another terminal: ${process.env.npm_execpath ? "npx " : ""}poolwright explain reports --url ${url}

${LEGEND}
A pool shows its workers/ready tasks.
`;

/** Prints what happens, a line at a time, so that it reads the same in a terminal and in a file. */
class Commentary {
  readonly #startedAtMs = performance.now();
  #shown = { map: "", atMs: 0 };
  /** Since the picture was last shown. */
  readonly #explained = new Set<string>();

  say(text: string): void {
    const seconds = Math.floor((performance.now() - this.#startedAtMs) / 1000);
    process.stdout.write(`${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}  ${text}\n`);
  }

  show(snapshot: Snapshot): void {
    const { map, figures } = pictureOf(snapshot);
    if (map === this.#shown.map && performance.now() - this.#shown.atMs < REFRESH_MS) return;
    this.#shown = { map, atMs: performance.now() };
    this.#explained.clear();
    this.say(`${map}  ${figures}`);
  }

  explain(event: ScalerEvent): void {
    if (event.type !== "worker-pilled" && event.type !== "worker-killed") return;
    const action = `  ${event.type === "worker-pilled" ? "pill" : "kill"} for ${event.pool}: ${event.reason}`;
    if (!this.#explained.has(action)) this.say(action);
    this.#explained.add(action);
  }
}

async function runDemo(stateDir: string, port: number): Promise<void> {
  const settings = loadSettings({ file: SETTINGS_FILE, set: [`state.dir=${stateDir}`, `server.port=${port}`] });
  // Local workers outlive a daemon that is killed, for the next one to adopt. The demo has no next one.
  process.env.DEMO_PID = String(process.pid);
  const log = await createLog({ level: "warn", format: "pretty" });
  const commentary = new Commentary();
  const ending = new AbortController();
  let snapshot: Snapshot | undefined;
  let parts: Parts | undefined;

  const daemon = new Daemon({
    settings,
    dryRun: false,
    log,
    onEvent(event) {
      commentary.explain(event);
      if (event.type !== "iterated") return;
      snapshot = parts?.scaler.snapshot();
      if (snapshot) commentary.show(snapshot);
    },
    onListening(url, started) {
      parts = started;
      print(introduction(url));
      const { service } = started.tasks ?? {};
      playStory({
        snapshot: () => snapshot,
        publish: async (pool, payloads) =>
          service && publish(await service.session(), { name: pool, queue: pool }, payloads),
        narrate: (text) => commentary.say(emphasized(text)),
        signal: ending.signal,
      }).catch((error) => {
        if (!ending.signal.aborted) throw error;
      });
    },
  });

  // Its tasks are worth nothing, so they are neither waited for nor missed.
  const stop = (): void => {
    log.level = "silent";
    ending.abort();
    daemon.stopAtOnce();
  };
  stopOnSignals(["SIGINT", "SIGTERM", "SIGHUP"], { stop, stopAtOnce: stop });
  process.stdout.on("error", stop);
  await daemon.run().finally(() => ending.abort());
}

export const command = defineCommand({
  command: "demo",
  describe: "Watch three pools share this machine; needs no configuration",
  builder: (yargs) =>
    yargs.option("port", {
      type: "string",
      requiresArg: true,
      coerce: flagValue("--port", wholeNumber(0, 65_535)),
      describe: "The dashboard's port",
      defaultDescription: "a free one",
    }),
  async handler({ port = 0 }) {
    const stateDir = mkdtempSync(join(tmpdir(), "poolwright-demo-"));
    try {
      await runDemo(stateDir, port);
    } finally {
      rmSync(stateDir, { recursive: true, force: true });
    }
  },
});
