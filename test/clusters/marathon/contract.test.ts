import { MarathonCluster } from "../../../src/clusters/marathon/cluster.js";
import { clusterContract, realWorkers } from "../../contracts/cluster.js";
import { startFakeMarathon } from "../../support/marathon/fake.js";

const agents = ["agent-1", "agent-2"].map((hostname) => ({
  hostname,
  cpus: 4,
  mem: 4096,
  reserved: { cpus: 1, mem: 512 },
}));

for (const taskKilling of [false, true]) {
  clusterContract(`the fake Marathon, task_killing ${taskKilling},`, { signals: false, shared: true }, async () => {
    const fake = await startFakeMarathon({ agents, taskKilling, secondMs: 40, mesosLagMs: 150 });
    const open = (owner) => new MarathonCluster({ url: fake.url, mesosUrls: [fake.followerUrl, fake.mesosUrl], owner });
    return { cluster: open("Team A"), reopen: () => open("Team A"), stranger: () => open("team-a"), ...realWorkers() };
  });
}
