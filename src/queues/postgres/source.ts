import { urlWith } from "../../config/parsing/values.js";
import { hostOf, pathOf, urlProblem } from "../address.js";
import type { SourceType } from "../source.js";
import { type PostgresSource, presetSettings, settings } from "./settings.js";

const kinds = {
  "pg-boss": { settings: presetSettings("pgboss") },
  "graphile-worker": { settings: presetSettings("graphile_worker") },
};

export const postgres: SourceType<PostgresSource> = {
  settings,
  kinds,
  problem: ({ url, kind = "", query }) =>
    query === undefined && !(kind in kinds)
      ? {
          key: "kind",
          message: `must be ${Object.keys(kinds).join(" or ")} for postgres queues, unless there is a query`,
        }
      : urlProblem(url, urlWith("postgres", "postgresql")),
  identity: ({ url }) => `${hostOf(url, 5432)}${pathOf(url)}`,
  namespace: ({ query, kind, schema }) => query ?? [kind, schema],
  // Graphile Worker leaves a killed worker's job locked for four hours, which is as good as lost.
  redelivers: ({ kind }) => kind === "pg-boss",
  async open({ url = "" }, { timeoutMs }) {
    const { PostgresBroker } = await import("./broker.js");
    return new PostgresBroker(url, timeoutMs);
  },
};
