import { parseHttpUrl } from "../../config/parsing/values.js";
import { hostOf, pathOf, urlProblem, urlSetting } from "../address.js";
import type { SourceType } from "../source.js";

export const http: SourceType = {
  settings: { "queues.url": urlSetting("the service that lists the queues") },
  problem: ({ url }) => urlProblem(url, parseHttpUrl),
  // The query may choose which queues are listed.
  identity: ({ url = "" }) => `${hostOf(url)}${pathOf(url)}${URL.parse(url)?.search}`,
  redelivers: () => false,
  async open({ url = "" }, { timeoutMs }) {
    const { HttpBroker } = await import("./broker.js");
    return new HttpBroker(url, timeoutMs);
  },
};
