import { useCallback, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../model/problems.js";

const TOKEN_KEY = "poolwright-token";
const TIMEOUT_MS = 10_000;

/** Fired on the window when the daemon asks for a token. On loopback, only a control makes it ask. */
export const UNAUTHORIZED = "unauthorized";

/** Kept for this tab only, and never in a cookie, so that no other page's request carries it. */
export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** Paths are relative, so that the page also works under a proxy's prefix. A `body` makes it a POST. */
export async function request<T>(path: string, body?: object): Promise<T> {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: {
      ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` }),
      ...(body && { "content-type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("the daemon does not answer");
  });
  if (response.status === 401) dispatchEvent(new Event(UNAUTHORIZED));
  if (response.ok) return response.json();
  const reply: { error?: string } | undefined = await response.json().catch(() => undefined);
  throw new Error(reply?.error ?? `the daemon answered ${response.status}`);
}

export interface Polled<T> {
  /** The last answer, which outlasts a failure. */
  readonly data?: T | undefined;
  readonly error?: string | undefined;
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
        if (current) setState(({ data }) => ({ data, error: messageOf(cause) }));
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
