import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { ROOT } from "./files.js";
import { freePorts } from "./ports.js";
import { findProgram } from "./programs.js";
import { waitFor } from "./wait.js";

/** For `describe.skipIf(!NOMAD)`. */
export const NOMAD = findProgram("nomad");

/** What each client offers, at the default of 1,000 MHz a core. */
export const NOMAD_NODE = { cpu: 8, memoryMb: 16_384, gpu: 0 };

// Nomad's defaults, and -dev, probe cloud metadata addresses, Consul and Docker. This keeps an agent on loopback.
const agentConfig = (folder: string, name: string, port: number, acl: boolean) => `
name = "${name}"
data_dir = "${folder}/${name}"
bind_addr = "127.0.0.1"
advertise {
  http = "127.0.0.1:${port}"
  rpc = "127.0.0.1:${port + 1}"
  serf = "127.0.0.1:${port + 2}"
}
ports {
  http = ${port}
  rpc = ${port + 1}
  serf = ${port + 2}
}
disable_update_check = true
consul {
  address = "unix://${folder}/no-consul.sock"
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
plugin "docker" {
  config { endpoint = "unix://${folder}/no-docker.sock" }
}
${acl ? "acl { enabled = true }" : ""}`;

const SERVER_CONFIG = `
server {
  enabled = true
  bootstrap_expect = 1
}`;

const clientConfig = (serverPort: number) => `
client {
  enabled = true
  servers = ["127.0.0.1:${serverPort + 1}"]
  network_interface = "lo"
  cpu_total_compute = ${NOMAD_NODE.cpu * 1000}
  memory_total_mb = ${NOMAD_NODE.memoryMb}
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}`;

function agent(folder: string, name: string, config: string) {
  const file = join(folder, `${name}.hcl`);
  writeFileSync(file, config);
  let child: ChildProcess | undefined;
  const env = {
    PATH: join(folder, "bin") + delimiter + process.env.PATH,
    HOME: folder,
    TMPDIR: join(folder, "tmp"),
    CHECKPOINT_DISABLE: "1",
  };
  return {
    name,
    /** Does nothing while it runs. */
    start() {
      if (child) return;
      const log = openSync(join(folder, `${name}.log`), "a");
      child = spawn(NOMAD, ["agent", "-config", file], { env, stdio: ["ignore", log, log] });
      child.once("exit", () => {
        child = undefined;
      });
      closeSync(log);
    },
    /** A client's tasks outlive it. */
    async kill(signal: NodeJS.Signals = "SIGKILL") {
      if (child?.kill(signal)) await once(child, "exit");
    },
  };
}

export const isLive = (allocation) => ["pending", "running", "unknown"].includes(allocation.ClientStatus);

/** A real Nomad on loopback: one server, and clients named `client-1` and so on, with `poolwright` on their PATH. */
export async function startNomad({ clients: clientCount = 2, acl = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "nomad-"));
  for (const name of ["tmp", "bin"]) mkdirSync(join(folder, name));
  symlinkSync(join(ROOT, "dist/src/cli/main.js"), join(folder, "bin/poolwright"));
  const port = await freePorts(3 * (clientCount + 1));
  const url = `http://127.0.0.1:${port}`;
  const server = agent(folder, "server", agentConfig(folder, "server", port, acl) + SERVER_CONFIG);
  const clients = Array.from({ length: clientCount }, (_, index) => {
    const name = `client-${index + 1}`;
    return agent(folder, name, agentConfig(folder, name, port + 3 * (index + 1), acl) + clientConfig(port));
  });
  let token = "";

  /** With the management token, where there are ACLs. */
  async function api(method: string, path: string, body?: unknown) {
    const reply = await fetch(url + path, {
      method,
      headers: { "X-Nomad-Token": token },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(30_000),
    });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`Nomad answered ${reply.status} to ${method} ${path}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  async function startAgents() {
    server.start();
    await waitFor("Nomad's server", async () => (await api("GET", "/.well-known/jwks.json")).keys.length > 0);
    if (acl && !token) token = (await api("POST", "/v1/acl/bootstrap")).SecretID;
    for (const client of clients) client.start();
    return waitFor("Nomad's clients", async () => {
      const nodes = await api("GET", "/v1/nodes");
      const ready = nodes.filter((node) => node.Status === "ready" && node.Drivers.raw_exec?.Healthy);
      return ready.length === clientCount && clients.map(({ name }) => ready.find((node) => node.Name === name).ID);
    });
  }

  /** Ends and purges every job. */
  async function clear() {
    const jobs = await api("GET", "/v1/jobs?namespace=*");
    const deleteJobs = (query: string) =>
      Promise.all(
        jobs.map((job) => api("DELETE", `/v1/job/${encodeURIComponent(job.ID)}?namespace=${job.Namespace}&${query}`)),
      );
    await deleteJobs("no_shutdown_delay=true");
    await waitFor("Nomad's tasks to end", async () => {
      const live = (await api("GET", "/v1/allocations?namespace=*&task_states=false")).filter(isLive);
      const kill = ({ ID }) => api("POST", `/v1/client/allocation/${ID}/signal`, { Signal: "SIGKILL" });
      await Promise.allSettled(live.map(kill));
      return live.length === 0;
    });
    await deleteJobs("purge=true");
  }

  async function stop() {
    try {
      // Only its own agent can end a task.
      await startAgents();
      await clear();
      // As root, a client mounts a folder for each task, and unmounts it when it collects the purged allocation.
      const isEmpty = ({ name }) => readdirSync(join(folder, name, "alloc")).length === 0;
      await waitFor("Nomad's clients to tidy up", () => clients.every(isEmpty));
    } finally {
      await Promise.all([server, ...clients].map((one) => one.kill()));
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  const nodeIds: string[] = await startAgents().catch(async (error) => {
    await Promise.all([server, ...clients].map((one) => one.kill()));
    throw error;
  });
  return { url, token, nodeIds, server, clients, api, startAgents, clear, stop };
}

export type TestNomad = Awaited<ReturnType<typeof startNomad>>;

/** A job as a user would have it: one group, `main`, with one `raw_exec` task, `work`. */
export function serviceJob(id: string, command: string[], { job = {}, group = {}, task = {} } = {}) {
  const work = {
    Name: "work",
    Driver: "raw_exec",
    Config: { command: command[0], args: command.slice(1) },
    Resources: { CPU: 1000, MemoryMB: 256 },
    LogConfig: { Disabled: true },
    ...task,
  };
  return { ID: id, Type: "service", TaskGroups: [{ Name: "main", Count: 1, Tasks: [work], ...group }], ...job };
}
