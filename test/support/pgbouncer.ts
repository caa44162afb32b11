import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT, tempFolder, writeFiles } from "./files.js";
import { freePorts } from "./ports.js";
import { sql } from "./postgres.js";
import { findDebianProgram } from "./programs.js";
import { endService, startService } from "./service.js";
import { waitFor } from "./wait.js";

const UNPACKED = join(ROOT, ".cache/programs/pgbouncer/usr");
const isUnpacked = existsSync(UNPACKED);

/** For `it.skipIf(!PGBOUNCER)`. */
export const PGBOUNCER = findDebianProgram("pgbouncer", "usr/sbin/pgbouncer");

/** Pools by transaction in front of the server at `url`, for the length of one test. Gives its own URL. */
export async function startPgBouncer(url: string) {
  const { port: serverPort, username, password, pathname } = new URL(url);
  const [folder, port] = [tempFolder(), await freePorts()];
  chmodSync(folder, 0o755);
  const settings = [
    ...["[databases]", `* = host=127.0.0.1 port=${serverPort}`, "[pgbouncer]", "pool_mode = transaction"],
    ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="],
    ...["auth_type = trust", `auth_file = ${join(folder, "users")}`],
    ...(process.getuid?.() === 0 ? ["user = nobody"] : []),
  ];
  writeFiles(folder, { "pgbouncer.ini": `${settings.join("\n")}\n`, users: `"${username}" "${password}"\n` });
  const libraries = isUnpacked ? readdirSync(join(UNPACKED, "lib")).map((name) => join(UNPACKED, "lib", name)) : [];
  const env = { ...process.env, LD_LIBRARY_PATH: libraries.join(":") };
  const bouncer = startService(PGBOUNCER, [join(folder, "pgbouncer.ini")], { env });
  onTestFinished(() => endService(bouncer));
  const ownUrl = `postgres://${username}:${password}@127.0.0.1:${port}${pathname}`;
  await waitFor("PgBouncer to start", () => sql(ownUrl, "SELECT 1"));
  return ownUrl;
}
