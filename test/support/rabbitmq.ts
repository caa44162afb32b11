import { type ChildProcess, execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { type ConfirmChannel, connect } from "amqplib";
import { onTestFinished } from "vitest";
import { HttpClient } from "../../src/http/client.js";
import { selfSignedCertificate } from "./certificate.js";
import { writeFiles } from "./files.js";
import { freePorts } from "./ports.js";
import { findProgram } from "./programs.js";
import { endService, startService } from "./service.js";
import { waitFor } from "./wait.js";

/** For `describe.skipIf(!RABBITMQ)`. */
export const RABBITMQ = findProgram("rabbitmq-server");

export type RabbitMq = Awaited<ReturnType<typeof startRabbitMq>>;

const DEFAULT_STATISTICS_MS = 5000;
/** The management API takes new figures in as often as it samples them. */
const SAMPLE_EACH_SECOND = ["global.minute", "basic.minute", "detailed.10"].map(
  (policy) => `management.sample_retention_policies.${policy} = 1`,
);

/** One node on loopback that refreshes its statistics every `statisticsMs`. At 5000 it is as RabbitMQ ships. */
export async function startRabbitMq({ statisticsMs = 500, withTls = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "poolwright-rabbitmq-"));
  const port = await freePorts(6);
  const [httpPort, epmdPort, distPort] = [port + 1, port + 2, port + 3];
  const [amqpsPort, httpsPort] = [port + 4, port + 5];
  const [certificateFile, keyFile] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  if (withTls) selfSignedCertificate(folder);
  const tlsLines = [
    `listeners.ssl.1 = 127.0.0.1:${amqpsPort}`,
    "management.ssl.ip = 127.0.0.1",
    `management.ssl.port = ${httpsPort}`,
    ...["ssl_options", "management.ssl"].flatMap((key) => [
      `${key}.certfile = ${certificateFile}`,
      `${key}.keyfile = ${keyFile}`,
    ]),
  ];
  writeFiles(folder, {
    plugins: "[rabbitmq_management].\n",
    "rabbitmq.conf": [
      `listeners.tcp.1 = 127.0.0.1:${port}`,
      "management.tcp.ip = 127.0.0.1",
      `management.tcp.port = ${httpPort}`,
      ...(withTls ? tlsLines : []),
      ...(statisticsMs < DEFAULT_STATISTICS_MS ? SAMPLE_EACH_SECOND : []),
      `collect_statistics_interval = ${statisticsMs}\n`,
    ].join("\n"),
  });
  const programs = dirname(RABBITMQ);
  const env = {
    ...process.env,
    PATH: [programs, join(programs, "../lib/erlang/bin"), process.env.PATH].join(delimiter),
    HOME: folder,
    ERL_EPMD_PORT: `${epmdPort}`,
    // Erlang's schedulers spin while they wait, which starves tests that run beside them.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `+sbwt none +sbwtdcpu none +sbwtdio none -rabbit quorum_tick_interval ${statisticsMs}`,
    ERL_FLAGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    ERL_AFLAGS: `-kernel inet_dist_listen_min ${distPort} -kernel inet_dist_listen_max ${distPort}`,
    RABBITMQ_NODENAME: `n${port}@localhost`,
    RABBITMQ_DIST_PORT: `${distPort}`,
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_PID_FILE: join(folder, "pid"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_LOG_BASE: join(folder, "log"),
  };
  const url = `http://guest:guest@127.0.0.1:${httpPort}`;
  const amqpUrl = `amqp://guest:guest@127.0.0.1:${port}`;
  const client = new HttpClient({ name: "RabbitMQ", url, timeoutMs: 60_000 });
  const epmd = startService("epmd", ["-address", "127.0.0.1", "-port", `${epmdPort}`], { env });
  let server: ChildProcess;

  /** A request to the management API as its administrator. `path` follows `/api/`. */
  const api = async (method: string, path: string, body?: object) =>
    (await client.request(method, `/api/${path}`, { body })).body;

  async function resume() {
    server = startService(RABBITMQ, [], { env });
    await waitFor("RabbitMQ", () => api("GET", "health/checks/ready-to-serve-clients"), 240_000);
  }

  /** As `rabbitmqctl` does, which takes many seconds to start. */
  async function setMemoryLimit(limit: string) {
    const cookie = readFileSync(join(folder, ".erlang.cookie"), "utf8");
    const call = `vm_memory_monitor set_vm_memory_high_watermark [${limit}]`;
    const args = ["-address", `127.0.0.1:${distPort}`, "-R", "-c", cookie, "-a", call];
    await promisify(execFile)("erl_call", args, { env });
  }

  async function withChannel<T>(use: (channel: ConfirmChannel) => Promise<T>, vhost = "/") {
    const connection = await connect(`${amqpUrl}/${encodeURIComponent(vhost)}`);
    try {
      const channel = await connection.createConfirmChannel();
      const result = await use(channel);
      await channel.waitForConfirms();
      return result;
    } finally {
      await connection.close();
    }
  }

  const rabbitmq = {
    /** The management API, with user and password: the value of `queues.url`. */
    url,
    amqpUrl,
    /** These listen only `withTls`. */
    tls: {
      url: `https://guest:guest@127.0.0.1:${httpsPort}`,
      amqpUrl: `amqps://guest:guest@127.0.0.1:${amqpsPort}`,
      certificateFile,
    },
    api,
    withChannel,
    /** Declares a durable queue, and publishes persistent messages to it. */
    publish: (queue: string, payloads: readonly (string | Buffer)[] = [], vhost = "/") =>
      withChannel(async (channel) => {
        await channel.assertQueue(queue, { durable: true });
        for (const payload of payloads) channel.sendToQueue(queue, Buffer.from(payload), { persistent: true });
      }, vhost),
    /** Until the current test ends, or the function that this gives is called. */
    async raiseMemoryAlarm() {
      const clear = () => setMemoryLimit("0.6");
      onTestFinished(clear);
      await setMemoryLimit("{absolute, 1}");
      return clear;
    },
    /** Shuts the broker down. `resume` brings it back on the same ports and data. */
    halt: () => endService(server),
    resume,
    restart: () => endService(server).then(resume),
    async stop() {
      client.close();
      await endService(server);
      await endService(epmd);
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  await resume().catch(async (error) => {
    await rabbitmq.stop();
    throw error;
  });
  return rabbitmq;
}
