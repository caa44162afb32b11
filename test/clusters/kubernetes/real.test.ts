import { afterAll, beforeAll, describe } from "vitest";
import { KUBERNETES, startControlPlane } from "../../support/kubernetes/control-plane.js";
import { RABBITMQ, startRabbitMq } from "../../support/rabbitmq.js";
import { adapterSuite } from "./suites/adapter.js";
import { chartSuite } from "./suites/chart.js";
import { contractSuite } from "./suites/contracts.js";
import { daemonSuite } from "./suites/daemon.js";
import { placeholderSuite } from "./suites/placeholders.js";
import { releaseSuite } from "./suites/release.js";
import { services } from "./support.js";

// The control plane takes long to start and every adapter sees all its nodes, so the suites share one file.
describe.skipIf(!KUBERNETES || !RABBITMQ)("on the real control plane", () => {
  beforeAll(async () => {
    const controllerFlags = ["--node-monitor-grace-period=15s", "--node-monitor-period=1s"];
    await Promise.all([
      startControlPlane({ controllerFlags }).then((plane) => Object.assign(services, { plane })),
      startRabbitMq().then((rabbitmq) => Object.assign(services, { rabbitmq })),
    ]);
  });
  afterAll(() => Promise.all([services.plane?.stop(), services.rabbitmq?.stop()]));

  contractSuite();
  adapterSuite();
  placeholderSuite();
  releaseSuite();
  daemonSuite();
  chartSuite();
});
