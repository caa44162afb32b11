import { LocalCluster } from "../../../src/clusters/local/cluster.js";
import { clusterContract, realWorkers } from "../../contracts/cluster.js";
import { tempFolder } from "../../support/files.js";

const nodes = ["a", "b"].map((id) => ({ id, capacity: { cpu: 4, memoryMb: 4096, gpu: 0 } }));

clusterContract("the local cluster", { signals: true, shared: false }, () => {
  const options = { nodes, stateDir: tempFolder() };
  return { cluster: new LocalCluster(options), reopen: () => new LocalCluster(options), ...realWorkers() };
});
