import { isLoopback } from "../parsing/loopback.js";
import { sourceUrlProblem } from "../pools/queue-source.js";
import type { SettingKey } from "./table.js";
import type { Evaluated } from "./values.js";

export const isPostgresUrl = (store: string | undefined): boolean => /^postgres(ql)?:\/\//i.test(store ?? "");

/** Keys that mean something only under certain values of another. */
const DEPENDENT_KEYS: readonly [SettingKey, "cluster.type" | "queues.type", ...string[]][] = [
  ["cluster.url", "cluster.type", "nomad", "marathon"],
  ["cluster.mesos-url", "cluster.type", "marathon"],
  ["cluster.local-nodes", "cluster.type", "local"],
  ["queues.url", "queues.type", "rabbitmq", "redis", "http"],
];

/** Settings that are each valid, but cannot hold together. */
export function conflictsIn({ values, given, wrong }: Evaluated): string[] {
  const conflicts: string[] = [];
  const refuse = (key: SettingKey, cause: string, other?: SettingKey): void => {
    // A wrong value has its own message, and the default in its place is nothing that the user chose.
    if (other && wrong.has(other)) return;
    conflicts.push(`${given.get(key)?.place}: ${key} ${cause}`);
  };
  const needs = (key: SettingKey, other: SettingKey): void => {
    if (given.has(key) && !given.has(other)) refuse(key, `needs ${other}`, other);
  };

  for (const [key, typeKey, ...types] of DEPENDENT_KEYS) {
    // A type that is overridden from elsewhere, to try a file on the local cluster, leaves the file's other keys idle.
    const overridden = given.has(typeKey) && given.get(typeKey)?.source !== given.get(key)?.source;
    if (given.has(key) && !types.includes(values[typeKey]) && !overridden) {
      refuse(key, `needs ${typeKey}=${types.join(" or ")}, but that is ${values[typeKey]}`, typeKey);
    }
  }
  if (values["cluster.type"] === "marathon") {
    needs("cluster.type", "cluster.url");
    needs("cluster.type", "cluster.mesos-url");
  }
  const urlProblem = sourceUrlProblem({ type: values["queues.type"], url: values["queues.url"] });
  if (urlProblem && given.has("queues.url")) refuse("queues.url", urlProblem);
  else if (urlProblem) needs("queues.type", "queues.url");

  if (!isLoopback(values["server.host"]) && !given.has("server.token")) {
    refuse("server.host", "is not a loopback address, so it needs server.token", "server.token");
  }
  needs("server.tls-cert-file", "server.tls-key-file");
  needs("server.tls-key-file", "server.tls-cert-file");

  if (given.has("tasks.deadline") && values["tasks.deadline"] > values["tasks.max-duration"]) {
    refuse("tasks.deadline", "must not be longer than tasks.max-duration", "tasks.max-duration");
  }
  if (values["leader.election"] === "nomad" && values["cluster.type"] !== "nomad") {
    refuse("leader.election", "is nomad, so it needs cluster.type=nomad", "cluster.type");
  }
  if (values["leader.election"] === "postgres" && !isPostgresUrl(values["tasks.store"])) {
    refuse("leader.election", "is postgres, so it needs a postgres:// URL in tasks.store", "tasks.store");
  }
  return conflicts;
}
