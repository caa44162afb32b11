import { parseHttpUrl } from "../../config/parsing/values.js";
import { hostOf, pathOf, urlProblem } from "../address.js";
import type { SourceType } from "../source.js";
import { type PrometheusSource, settings } from "./settings.js";

export const prometheus: SourceType<PrometheusSource> = {
  settings,
  problem: ({ url }) => urlProblem(url, parseHttpUrl),
  identity: ({ url }) => `${hostOf(url)}${pathOf(url)}`,
  namespace: ({ query, label }) => [query, label],
  // Figures cannot say. A pool whose broker does redeliver says so with `interruptible`.
  redelivers: () => false,
  async open(source, { timeoutMs }) {
    const { PrometheusBroker } = await import("./broker.js");
    return new PrometheusBroker(source, timeoutMs);
  },
};
