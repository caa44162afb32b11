import { HttpError } from "../../http/client.js";
import { type NomadApi, says } from "./api/api.js";
import { NS_PER_MS } from "./api/job.js";
import type { Allocation } from "./api/replies.js";

const MAX_REMEMBERED = 50_000;

/** One task of an allocation, and the signal that is its pill. */
export interface Recipient {
  readonly allocation: Allocation;
  readonly task: string;
  readonly signal: string;
}

/** Sends signals, and each pill once: many programs take a second one as an order to drop their task. */
export class Signals {
  readonly #api: NomadApi;
  /** By allocation. Nomad's own record lags, and also lists a signal that it failed to deliver. */
  readonly #delivered = new Map<string, boolean>();

  constructor(api: NomadApi) {
    this.#api = api;
  }

  /** When the task's present process got its pill, by the last ten events, which Nomad keeps. */
  pilledAtMs({ allocation, task, signal }: Recipient): number | undefined {
    const events = allocation.TaskStates?.[task]?.Events;
    if (!events || this.#delivered.get(allocation.ID) === false) return undefined;
    const sinceStart = events.slice(events.findLastIndex(({ Type }) => Type === "Started") + 1);
    const event = sinceStart.find(({ Type, Details }) => Type === "Signaling" && Details?.signal === signal);
    return event && Math.round(event.Time / NS_PER_MS);
  }

  async pill(recipient: Recipient): Promise<void> {
    const { allocation, task } = recipient;
    if (this.#delivered.get(allocation.ID) || this.pilledAtMs(recipient) !== undefined) return;
    if (allocation.TaskStates?.[task]?.State === "dead") return;
    if (allocation.ClientStatus === "unknown") throw new Error("its node is disconnected from Nomad");
    try {
      await this.#send(recipient);
      this.#remember(allocation, true);
    } catch (error) {
      // After a broken connection to its client, Nomad cannot know; its record will tell.
      if (error instanceof HttpError && error.status === 500 && !says(error, /EOF/)) this.#remember(allocation, false);
      throw error;
    }
  }

  /** For a task that Nomad has been told to stop. */
  async kill(recipient: Recipient): Promise<void> {
    try {
      await this.#send({ ...recipient, signal: "SIGKILL" });
    } catch (error) {
      // The stop sees to a task that has not started. One that ends of the stop's own signal takes its driver along.
      const started = recipient.allocation.TaskStates?.[recipient.task]?.Events?.some(({ Type }) => Type === "Started");
      if (started && !says(error, /not running|not found|already finished|rpc error: code =/i)) throw error;
    }
  }

  async #send({ allocation, task, signal }: Recipient): Promise<void> {
    const request = { query: { namespace: allocation.Namespace }, body: { Signal: signal, Task: task } };
    await this.#api.send("POST", `/v1/client/allocation/${encodeURIComponent(allocation.ID)}/signal`, request);
  }

  #remember({ ID }: Allocation, delivered: boolean): void {
    const [oldest] = this.#delivered.keys();
    if (oldest && this.#delivered.size >= MAX_REMEMBERED) this.#delivered.delete(oldest);
    this.#delivered.set(ID, delivered);
  }
}
