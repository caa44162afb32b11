import { HttpClient, HttpError } from "../http/client.js";
import { InputError, messageOf } from "../model/problems.js";
import { backoffMs, pause } from "./backoff.js";
import { type Environment, required } from "./environment.js";
import { warn } from "./log.js";

export interface Call<Answer> {
  readonly method?: "GET" | "POST";
  readonly route: string;
  readonly body?: object;
  /** Tells the daemon's answer from, say, the error page of a proxy, which counts as no answer. */
  readonly isAnswer?: (body: Partial<Answer>) => boolean;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** A 4xx is the daemon's last word, except these, which come from something in between. */
const PASSING_STATUSES = [404, 408, 429];

/** A worker's way to whichever daemon leads. */
export class DaemonLink {
  readonly #clients: readonly HttpClient[];
  #lastAnswered = 0;
  #isAway = false;

  constructor(env: Environment) {
    const urls = (env.POOLWRIGHT_URLS || required(env, "POOLWRIGHT_URL")).split(",").map((url) => url.trim());
    if (!urls.every((url) => /^https?:$/.test(URL.parse(url)?.protocol ?? ""))) {
      throw new InputError("POOLWRIGHT_URL and POOLWRIGHT_URLS must hold http or https URLs");
    }
    const headers = { authorization: `Bearer ${required(env, "POOLWRIGHT_TOKEN")}` };
    // Every slot keeps a request waiting, and a report must not queue behind them.
    const maxSockets = Number.POSITIVE_INFINITY;
    this.#clients = urls.map((url) => new HttpClient({ name: "the daemon", url, headers, maxSockets }));
  }

  /** Tries each URL once, beginning with the one that answered last. */
  async request<Answer>({ method = "POST", route, isAnswer, ...options }: Call<Answer>): Promise<Answer> {
    const inTurn = [...this.#clients.slice(this.#lastAnswered), ...this.#clients.slice(0, this.#lastAnswered)];
    const failures = [];
    for (const client of inTurn) {
      try {
        const { body } = await client.request(method, route, options);
        if (isAnswer && !isAnswer(body ?? {})) throw new Error(`${client.label} gave an answer that cannot be read`);
        this.#lastAnswered = this.#clients.indexOf(client);
        return body as Answer;
      } catch (error) {
        failures.push(error);
      }
    }
    throw failures.every(isRefusal) ? failures[0] : new AggregateError(failures, "");
  }

  /** Asks until a daemon answers. Rejects only when every daemon refuses, or the call's signal aborts. */
  async requestUntilAnswered<Answer>(call: Call<Answer>): Promise<Answer> {
    for (let failures = 0; ; failures++) {
      try {
        const answer = await this.request(call);
        if (this.#isAway) warn("the daemon is back");
        this.#isAway = false;
        return answer;
      } catch (error) {
        if (isRefusal(error) || call.signal?.aborted) throw error;
        if (!this.#isAway) warn(`${messageOf(error)}; trying again until it answers`);
        this.#isAway = true;
      }
      await pause(backoffMs(failures), call.signal);
    }
  }

  close(): void {
    for (const client of this.#clients) client.close();
  }
}

function isRefusal(error: unknown): boolean {
  const status = (error instanceof HttpError && error.status) || 0;
  return status >= 400 && status < 500 && !PASSING_STATUSES.includes(status);
}
