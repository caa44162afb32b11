import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { ControlPlane } from "../../test/support/kubernetes/control-plane.js";
import type { RabbitMq } from "../../test/support/rabbitmq.js";
import { waitFor } from "../../test/support/wait.js";

const [GROUP, VERSION] = ["external.metrics.k8s.io", "v1beta1"];
const apiVersion = `${GROUP}/${VERSION}`;

/**
 * KEDA's part: serves each queue's ready and in-flight tasks as the external metric of its name. They come from the
 * management API, as Poolwright's do. A namespace's queues are in the virtual host of the same name.
 */
export async function serveMetrics({ api, certFile, keyFile }: ControlPlane, rabbitmq: RabbitMq) {
  async function answer(path: string) {
    if (path === `/apis/${apiVersion}`) {
      const resources = [
        { name: "*", singularName: "", namespaced: true, kind: "ExternalMetricValueList", verbs: ["get"] },
      ];
      return { kind: "APIResourceList", apiVersion: "v1", groupVersion: apiVersion, resources };
    }
    const [, namespace, metricName] = /\/namespaces\/([^/]+)\/([^/]+)$/.exec(path);
    const { messages = 0 } = (await rabbitmq.api("GET", `queues/${namespace}/${metricName}`)) as { messages?: number };
    const items = [{ metricName, timestamp: new Date().toISOString(), value: `${messages}` }];
    return { kind: "ExternalMetricValueList", apiVersion, metadata: {}, items };
  }

  const server = createServer({ cert: readFileSync(certFile), key: readFileSync(keyFile) }, ({ url }, response) =>
    answer(url.split("?")[0]).then(
      (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body)),
      () => response.writeHead(404).end(),
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const service = { name: "queues", namespace: "default", port: (server.address() as AddressInfo).port };
  await api.send("POST", "/api/v1/namespaces/default/services", {
    body: { metadata: { name: service.name }, spec: { type: "ExternalName", externalName: "127.0.0.1" } },
  });
  const priority = { groupPriorityMinimum: 100, versionPriority: 100 };
  const spec = { group: GROUP, version: VERSION, service, insecureSkipTLSVerify: true, ...priority };
  await api.send("POST", "/apis/apiregistration.k8s.io/v1/apiservices", {
    body: { metadata: { name: `${VERSION}.${GROUP}` }, spec },
  });
  await waitFor("the metrics to be served", () => api.send("GET", `/apis/${apiVersion}`));
  return () => server.close().closeAllConnections();
}
