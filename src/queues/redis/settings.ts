import { listOf, matching, parseBoolean, parseName } from "../../config/parsing/values.js";
import { urlSetting } from "../address.js";
import type { SourceSettings, SourceWith } from "../source.js";

const parseHost = matching(/^([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?$/i, "hosts with their ports, such as redis-2:26379");

export const settings = {
  "queues.url": urlSetting("the server and its database, with user and password"),
  "queues.sentinel-master": {
    parse: parseName,
    help: "the master's name in Sentinel. The host in `queues.url` is then a sentinel",
    isConnection: true,
  },
  "queues.sentinel-user": { parse: parseName, help: "the user of the sentinels", isConnection: true },
  "queues.sentinel-password": { parse: parseName, help: "the password of the sentinels", isConnection: true },
  "queues.cluster": {
    parse: parseBoolean,
    help: "whether the host in `queues.url` is a node of a Redis Cluster",
    isConnection: true,
  },
  "queues.hosts": {
    parse: listOf(parseHost),
    help: "more sentinels or cluster nodes to ask, as `host:port` with commas between",
    isConnection: true,
    isList: true,
  },
} as const satisfies SourceSettings;

export type RedisSource = SourceWith<typeof settings>;

/** The URL of each server that the source names. */
export function serversOf({ url = "", hosts = [] }: RedisSource): string[] {
  return [url, ...hosts.map((host) => `redis://${host}`)];
}

export const defaultPortOf = ({ sentinelMaster }: RedisSource): number => (sentinelMaster ? 26_379 : 6379);
