import { urlWith } from "../../config/parsing/values.js";
import { hostOf, urlProblem } from "../address.js";
import type { SourceType } from "../source.js";
import { DEFAULT_PORT, type NatsSource, serversOf, settings } from "./settings.js";

export const nats: SourceType<NatsSource> = {
  settings,
  problem: ({ url = "" }) =>
    serversOf(url)
      .map((server) => urlProblem(server, urlWith("nats", "tls")))
      .find(Boolean),
  identity: ({ url = "" }) =>
    serversOf(url)
      .map((server) => hostOf(server, DEFAULT_PORT))
      .sort()
      .join(),
  namespace: ({ stream }) => stream,
  redelivers: () => true,
  async open(source, { timeoutMs }) {
    const { NatsBroker } = await import("./broker.js");
    return new NatsBroker(source, timeoutMs);
  },
};
