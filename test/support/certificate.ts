import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "./files.js";
import { needed, onPath } from "./programs.js";

export const OPENSSL = needed(onPath("openssl"), "openssl", "install it with your package manager");

/** PEM text for 127.0.0.1, which is also left in the folder as `cert.pem` and `key.pem`. */
export function selfSignedCertificate(folder = tempFolder()) {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem";
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", [...request.split(" "), ...subject], { cwd: folder, stdio: "ignore" });
  const read = (file: string) => readFileSync(join(folder, file), "utf8");
  return { cert: read("cert.pem"), key: read("key.pem") };
}
