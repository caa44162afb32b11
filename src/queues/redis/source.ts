import { urlWith } from "../../config/parsing/values.js";
import { hostOf, pathOf, urlProblem } from "../address.js";
import type { KeyProblem, SourceType } from "../source.js";
import { KINDS } from "./kinds.js";
import { defaultPortOf, type RedisSource, serversOf, settings } from "./settings.js";

const databaseOf = ({ url }: RedisSource): string => pathOf(url) || "/0";

function serversProblem(source: RedisSource): KeyProblem | undefined {
  const { cluster, sentinelMaster, hosts } = source;
  if (!/^\/\d+$/.test(databaseOf(source))) {
    return {
      key: "url",
      message: "must end with a database's number, if anything. Percent-encode a / in its password",
    };
  }
  if (cluster && sentinelMaster) return { key: "cluster", message: "cannot be used with a Sentinel master" };
  if (cluster && databaseOf(source) !== "/0") return { key: "url", message: "must name no database on Redis Cluster" };
  if (hosts?.length && !cluster && !sentinelMaster) return { key: "hosts", message: "needs Sentinel or Redis Cluster" };
  return undefined;
}

export const redis: SourceType<RedisSource> = {
  settings,
  kinds: KINDS,
  problem: (source) => urlProblem(source.url, urlWith("redis", "rediss")) ?? serversProblem(source),
  identity(source) {
    const hosts = new Set(serversOf(source).map((url) => hostOf(url, defaultPortOf(source))));
    return `${[...hosts].sort()}${databaseOf(source)} ${source.sentinelMaster ?? ""}`;
  },
  namespace: (source) => [source.kind, KINDS[source.kind ?? ""]?.namespace?.(source)],
  redelivers: (source) => KINDS[source.kind ?? ""]?.redelivers(source) ?? false,
  async open(source, { timeoutMs }) {
    const { RedisBroker } = await import("./broker.js");
    return new RedisBroker(source, KINDS, timeoutMs);
  },
};
