import { SingleBar } from "cli-progress";

const QUIET_MS = 1000;
const REDRAW_MS = 100;

/** A bar on standard error, if that is a terminal, once the work has proved to be long. */
export class Progress {
  private bar: SingleBar | undefined;
  private drawAtMs = performance.now() + QUIET_MS;

  constructor(private readonly total: number) {}

  update(done: number, label: string): void {
    if (!process.stderr.isTTY || performance.now() < this.drawAtMs) return;
    this.drawAtMs = performance.now() + REDRAW_MS;
    if (!this.bar) {
      // Line wrapping is left on, so that Ctrl-C leaves the terminal as it was.
      this.bar = new SingleBar({
        format: "{bar} {percentage}% {label}",
        clearOnComplete: true,
        linewrap: true,
        fps: 20,
      });
      this.bar.start(this.total, done, { label });
    }
    this.bar.update(done, { label });
  }

  stop(): void {
    this.bar?.stop();
  }
}
