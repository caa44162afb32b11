import { matching, parseName } from "../../config/parsing/values.js";
import { urlSetting } from "../address.js";
import type { SourceSettings, SourceWith } from "../source.js";

export const settings = {
  "queues.url": urlSetting("the database, with user and password"),
  "queues.query": {
    parse: parseName,
    help: "a `SELECT` of your own that counts the tasks, in place of a `kind`",
    replacesKind: true,
  },
} as const satisfies SourceSettings;

const parseSchema = matching(/^[A-Za-z_]\w*$/, "a name of letters, digits and underscores");

export const presetSettings = (usualSchema: string) =>
  ({
    "queues.schema": { parse: parseSchema, help: `its schema, where that is not \`${usualSchema}\`` },
  }) as const satisfies SourceSettings;

export type PostgresSource = SourceWith<typeof settings & ReturnType<typeof presetSettings>>;
