import { randomUUID } from "node:crypto";
import type { RequestListener, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";

export function mockNode(name: string, { cpu = "16", memory = "64Gi", ready = "True", since = new Date() } = {}) {
  const conditions = [{ type: "Ready", status: ready, lastTransitionTime: since.toISOString() }];
  return { metadata: { name, uid: name }, status: { allocatable: { cpu, memory, pods: "110" }, conditions } };
}

/** A pod as it is once it runs on `nodeName`. */
export function running({ metadata, spec }, nodeName: string) {
  const containerStatuses = spec.containers.map(({ name }) => ({ name, state: { running: {} } }));
  return {
    metadata: { uid: randomUUID(), namespace: "default", ...metadata },
    spec: { ...spec, nodeName, schedulingGates: undefined },
    status: { phase: "Running", containerStatuses },
  };
}

/**
 * Lists and watches nodes and pods as an API server does, for sizes and faults that the real one is too slow or too
 * sound for. It schedules nothing: a pod can be read, deleted and tried in a dry run.
 */
export function mockKubernetes() {
  const objects = { nodes: new Map(), pods: new Map() };
  const watches = new Map<ServerResponse, string>();
  let history: { kind: string; version: number; line: string }[] = [];
  let [version, oldestVersion] = [1, 0];
  const requests: string[] = [];
  /** Each answers one request in place of the server. */
  const faults: RequestListener[] = [];

  function change(kind: keyof typeof objects, object, type = "MODIFIED") {
    object.metadata.resourceVersion = `${++version}`;
    if (type === "DELETED") objects[kind].delete(object.metadata.name);
    else objects[kind].set(object.metadata.name, object);
    const line = `${JSON.stringify({ type, object })}\n`;
    history.push({ kind, version, line });
    for (const [response, watched] of watches) if (watched === kind) response.write(line);
  }

  function watch(kind: string, from: number, response: ServerResponse) {
    if (from < oldestVersion) return response.end(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
    response.on("close", () => watches.delete(response)).flushHeaders();
    for (const event of history) if (event.kind === kind && event.version > from) response.write(event.line);
    watches.set(response, kind);
  }

  function page(kind: string, query: URLSearchParams) {
    const all = [...objects[kind].values()];
    const from = Number(query.get("continue"));
    const to = from + Number(query.get("limit") ?? all.length);
    return {
      metadata: { resourceVersion: `${version}`, continue: to < all.length ? `${to}` : "" },
      items: all.slice(from, to),
    };
  }

  const listener: RequestListener = async (request, response) => {
    requests.push(`${request.method} ${request.url}`);
    if (faults.length > 0) return faults.shift()(request, response);
    const { pathname, searchParams: query } = new URL(request.url, "http://127.0.0.1");
    const send = (body: unknown) => response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
    const kind = /^\/api\/v1\/(nodes|pods)$/.exec(pathname)?.[1];
    if (kind)
      return query.has("watch") ? watch(kind, Number(query.get("resourceVersion")), response) : send(page(kind, query));
    if (query.has("dryRun")) return send(await json(request));
    const pod = objects.pods.get(/\/pods\/(.+)$/.exec(pathname)?.[1]);
    if (pod && request.method === "DELETE") {
      const { gracePeriodSeconds: graceS } = (await json(request)) as { gracePeriodSeconds: number };
      const deletionTimestamp = new Date(Date.now() + graceS * 1000).toISOString();
      Object.assign(pod.metadata, { deletionTimestamp, deletionGracePeriodSeconds: graceS });
      change("pods", pod, graceS === 0 ? "DELETED" : "MODIFIED");
    }
    send(pod);
  };

  return {
    ...{ listener, objects, requests, faults, change },
    breakWatches() {
      for (const response of watches.keys()) response.destroy();
      watches.clear();
    },
    /** As etcd's compaction does. */
    forgetHistory() {
      [history, oldestVersion] = [[], version];
    },
  };
}
