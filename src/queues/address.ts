import { type Parser, parseName } from "../config/parsing/values.js";
import { messageOf } from "../model/problems.js";
import type { KeyProblem, SourceSetting } from "./source.js";

/** `queues.url`, for a source that needs it. Its form depends on the type, so `urlProblem` checks that. */
export function urlSetting(help: string) {
  return { parse: parseName, help, isRequired: true, isAddress: true } as const satisfies SourceSetting;
}

export function urlProblem(url: string | undefined, parse: Parser<string>): KeyProblem | undefined {
  try {
    parse(url ?? "");
    return undefined;
  } catch (error) {
    return { key: "url", message: messageOf(error) };
  }
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Where a URL's socket connects to. */
export function addressOf(url: string, defaultPort: number): Address {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) || defaultPort };
}

/** The host and port of a URL, however they are spelled. For an identity. */
export function hostOf(url: string | undefined, defaultPort?: number): string {
  const { hostname = "", port = "" } = URL.parse(url ?? "") ?? {};
  const host = hostname.toLowerCase().replace(/^(localhost|\[::1\])$/, "127.0.0.1");
  return `${host}:${port || (defaultPort ?? "")}`;
}

/** The path of a URL, without a slash at its end. For an identity. */
export function pathOf(url: string | undefined): string {
  return URL.parse(url ?? "")?.pathname.replace(/\/+$/, "") ?? "";
}
