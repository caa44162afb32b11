import { useCallback, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../model/problems.js";

const TOKEN_KEY = "poolwright-token";
const TIMEOUT_MS = 10_000;

/** Fired on the window when the daemon asks for a token. On loopback, only a control makes it ask. */
export const UNAUTHORIZED = "unauthorized";

/** The daemon has answered, and has not done what was asked. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isUnauthorized = (error: unknown): boolean => error instanceof Refused && error.status === 401;

/** Paths are relative, so that the page also works under a proxy's prefix. A `body` makes it a POST. */
async function send<T>(path: string, token: string | null, body?: object): Promise<T> {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: {
      ...(token !== null && { authorization: `Bearer ${token}` }),
      ...(body && { "content-type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    // Giving up on a control would not call it back, so the page waits to learn what became of it.
    signal: body ? undefined : AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("the daemon does not answer");
  });
  if (response.ok) return response.json();
  const reply: { error?: string } | undefined = await response.json().catch(() => undefined);
  throw reply?.error ? new Refused(response.status, reply.error) : new Error(`the answer was ${response.status}`);
}

/** The token is kept for this tab only, and never in a cookie, so that no other page's request carries it. */
export async function signIn(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new Error("a token has no spaces, and only ASCII characters");
  await send("api/status", token);
  sessionStorage.setItem(TOKEN_KEY, token);
}

export async function request<T>(path: string, body?: object): Promise<T> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  try {
    return await send(path, token, body);
  } catch (error) {
    if (!isUnauthorized(error)) throw error;
    if (token === null) {
      dispatchEvent(new Event(UNAUTHORIZED));
      throw error;
    }
    // The daemon has another token now. On loopback, reading goes on without one.
    if (sessionStorage.getItem(TOKEN_KEY) === token) sessionStorage.removeItem(TOKEN_KEY);
    return request(path, body);
  }
}

export interface Polled<T> {
  /** The last answer, which outlasts a failure. */
  readonly data?: T | undefined;
  readonly error?: string | undefined;
  /** Reading needs a token. */
  readonly locked?: boolean | undefined;
  readonly refresh: () => void;
}

/** Asks again `pauseMs` after each answer, while the tab can be seen. */
export function usePolled<T>(path: string, pauseMs: (answer?: T) => number): Polled<T> {
  const [state, setState] = useState<Omit<Polled<T>, "refresh">>({});
  const [round, setRound] = useState(0);
  const refresh = useCallback(() => setRound((count) => count + 1), []);
  useEffect(() => {
    let current = true;
    let timer: number | undefined;
    const poll = async (): Promise<void> => {
      let data: T | undefined;
      try {
        data = await request<T>(path);
        if (current) setState({ data });
      } catch (cause) {
        if (current) setState(({ data }) => ({ data, error: messageOf(cause), locked: isUnauthorized(cause) }));
      }
      if (current && !document.hidden) timer = window.setTimeout(poll, pauseMs(data));
    };
    void poll();
    document.addEventListener("visibilitychange", refresh);
    return () => {
      current = false;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [path, round]);
  return { ...state, refresh };
}
