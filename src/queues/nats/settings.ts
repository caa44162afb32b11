import { matching, parseName } from "../../config/parsing/values.js";
import { urlSetting } from "../address.js";
import type { SourceSettings, SourceWith } from "../source.js";

export const DEFAULT_PORT = 4222;

/** A stream's or a consumer's name is one token of a subject. */
export const NAME = /^[^\s.*>]+$/;

/** Commas stand between servers, but a password may hold one too. */
export const serversOf = (urls: string): string[] => urls.trim().split(/\s*,\s*(?=\w+:\/\/)/);

export const settings = {
  "queues.url": urlSetting("one or more servers with commas between, with user and password or a token"),
  "queues.stream": {
    parse: matching(NAME, "a name without spaces, dots, * or >"),
    help: "the JetStream stream. A pool's `queue` is one of its consumers",
    isRequired: true,
  },
  "queues.credentials-file": { parse: parseName, help: "a `.creds` file", isPath: true, isConnection: true },
} as const satisfies SourceSettings;

export type NatsSource = SourceWith<typeof settings>;
