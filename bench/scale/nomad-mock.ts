import { Owner } from "../../src/clusters/nomad/owner.js";
import { commandBlueprint, workerJob } from "../../src/clusters/nomad/worker-job.js";
import { listen } from "../../test/support/listen.js";
import { mockNode, mockNomad } from "../../test/support/nomad-mock.js";
import { BUSY_POOLS, NODES, POOLS, WORKERS_PER_NODE } from "./cluster.js";

const nodes = Array.from({ length: NODES }, () => mockNode(crypto.randomUUID()));
const mock = mockNomad(nodes);
const owner = new Owner("poolwright", "default");
for (let index = 0; index < NODES * WORKERS_PER_NODE; index++) {
  const pool = POOLS[index % BUSY_POOLS];
  const node = nodes[Math.floor(index / WORKERS_PER_NODE)].ID;
  const launch = { id: `${pool.name}-${index}`, pool, node, shape: pool.shape, revision: pool.launchRevision, env: {} };
  mock.register(workerJob(commandBlueprint(launch, "default", 1000), launch, owner, 3_600_000));
}
process.send(`http://${(await listen(mock.listener)).address}`);
