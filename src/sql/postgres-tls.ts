// The driver takes every `sslmode` but `disable` for `verify-full`. People copy their URL from `psql`, so it is read
// here as libpq reads it: https://www.postgresql.org/docs/current/libpq-ssl.html
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import type { ClientConfig } from "pg";

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const DEFAULT_FILES = { sslrootcert: "root.crt", sslcert: "postgresql.crt", sslkey: "postgresql.key" };

export type WayToConnect = Pick<ClientConfig, "connectionString" | "ssl">;

/** In the order in which to try them. Throws for an unknown mode, or a certificate that cannot be read. */
export function waysToConnect(url: string, env: NodeJS.ProcessEnv = process.env): WayToConnect[] {
  const [, address = "", query] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const parameters = new URLSearchParams(query);
  const option = (name: string): string | undefined => parameters.get(name) || env[`PG${name.toUpperCase()}`];
  const trustsSystem = option("sslrootcert") === "system";
  const mode = option("sslmode") || (trustsSystem ? "verify-full" : "prefer");
  // These two spellings are the driver's own.
  if (mode === "no-verify" || (parameters.has("ssl") && !parameters.has("sslmode"))) return [{ connectionString: url }];
  if (!MODES.includes(mode)) throw new Error(`sslmode must be one of ${MODES.join(", ")}`);

  const read = (name: keyof typeof DEFAULT_FILES): string | undefined => {
    const usual = join(homedir(), ".postgresql", DEFAULT_FILES[name]);
    const file = option(name) || (existsSync(usual) ? usual : undefined);
    return file && mode !== "disable" ? readFileSync(file, "utf8") : undefined;
  };
  const ca = trustsSystem ? undefined : read("sslrootcert");
  const tls: ConnectionOptions = { ca, cert: read("sslcert"), key: read("sslkey") };
  // Anyone can get a certificate from a public authority, so the server's name may go unchecked only under one's own.
  if (ca && mode !== "verify-full") tls.checkServerIdentity = () => undefined;
  else tls.rejectUnauthorized = trustsSystem || mode.startsWith("verify");

  for (const name of ["ssl", "sslmode", ...Object.keys(DEFAULT_FILES)]) parameters.delete(name);
  const connectionString = `${address}?${parameters}`;
  const choices = { disable: [false], allow: [false, tls], prefer: [tls, false] }[mode] ?? [tls];
  return choices.map((ssl) => ({ connectionString, ssl }));
}
