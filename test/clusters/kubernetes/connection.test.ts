import { createServer } from "node:https";
import { delimiter, join } from "node:path";
import type { TLSSocket } from "node:tls";
import { describe, expect, it, onTestFinished } from "vitest";
import { KubeApi } from "../../../src/clusters/kubernetes/api/api.js";
import { findConnection } from "../../../src/clusters/kubernetes/api/kubeconfig.js";
import { OPENSSL, selfSignedCertificate } from "../../support/certificate.js";
import { tempFolder, writeFiles } from "../../support/files.js";
import { listen } from "../../support/listen.js";

/** A server that says who called it, and takes no token that begins with "stale". */
async function startServer() {
  const folder = tempFolder();
  const { cert, key: privateKey } = selfSignedCertificate(folder);
  const tls = { cert, key: privateKey, ca: cert, requestCert: true, rejectUnauthorized: false };
  const server = await listen(
    createServer(tls, ({ headers, socket }, response) => {
      const token = headers.authorization?.replace("Bearer ", "");
      const caller = token ?? (socket as TLSSocket).getPeerCertificate().subject?.CN;
      response.writeHead(token?.startsWith("stale") ? 401 : 200).end(JSON.stringify({ caller }));
    }),
  );
  onTestFinished(server.close);
  const callerBy = (connection) => {
    const api = new KubeApi(connection);
    onTestFinished(() => api.close());
    return async () => (await api.send<{ caller: string }>("GET", "/")).caller;
  };
  function connect(user: object, cluster: object = { "certificate-authority": "cert.pem" }) {
    const config = {
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "k", user: "u" } }],
      clusters: [{ name: "k", cluster: { server: `https://${server.address}`, ...cluster } }],
      users: [{ name: "u", user }],
    };
    writeFiles(folder, { config: JSON.stringify(config) });
    return callerBy(findConnection({ kubeconfig: join(folder, "config") }, {}));
  }
  return { folder, cert, privateKey, connect, callerBy, port: server.address.split(":")[1] };
}

describe.skipIf(!OPENSSL)("connecting", () => {
  it("works with a token or a client certificate, and only to a server that it trusts", async () => {
    const { connect, cert, privateKey } = await startServer();
    expect(await connect({ token: "abcd" }, { "certificate-authority-data": btoa(cert) })()).toBe("abcd");
    expect(await connect({ "client-certificate": "cert.pem", "client-key-data": btoa(privateKey) })()).toBe("test");
    await expect(connect({ token: "abcd" }, {})()).rejects.toThrow(/self-signed certificate/);
    expect(await connect({ token: "abcd" }, { "insecure-skip-tls-verify": true })()).toBe("abcd");
  });

  it("uses a pod's own account, and takes up its token when that has rotated", async () => {
    const { folder, cert, port, callerBy } = await startServer();
    writeFiles(folder, { "ca.crt": cert, namespace: "workers\n", token: "stale-token\n" });
    const env = { HOME: folder, KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: port };
    const connection = findConnection({}, env, folder);
    expect(connection.namespace).toBe("workers");
    const caller = callerBy(connection);
    await expect(caller()).rejects.toThrow(/answered 401 to GET \/: {"caller":"\*\*\*"}/);
    writeFiles(folder, { token: "fresh-token\n" });
    expect(await caller()).toBe("fresh-token");
  });

  it("runs an exec plugin again only when its credential has expired or is refused", async () => {
    const { folder, connect } = await startServer();
    const script = `
      const fs = require("fs"), runs = process.env.RUNS, { kind, spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
      fs.appendFileSync(runs, ".");
      const [token, expirationTimestamp] = [["stale"], ["brief", "2001-01-01T00:00:00Z"], ["lasting"]][fs.statSync(runs).size - 1];
      console.log(JSON.stringify({ kind, status: { token: token + "-" + spec.interactive, expirationTimestamp } }));`;
    const plugin = { apiVersion: "client.authentication.k8s.io/v1", command: process.execPath };
    const caller = connect({
      exec: { ...plugin, args: ["-e", script], env: [{ name: "RUNS", value: join(folder, "runs") }] },
    });
    expect([await caller(), await caller(), await caller()]).toEqual(["brief-false", "lasting-false", "lasting-false"]);
    await expect(connect({ exec: { ...plugin, command: "./absent" } })()).rejects.toThrow(
      /absent failed: it is not installed/,
    );
    await expect(connect({ exec: { ...plugin, args: ["-p", "'secret'"] } })()).rejects.toThrow(
      /did not print an ExecCredential$/,
    );
  });
});

describe("kubeconfig files", () => {
  const files = {
    empty: "",
    first:
      "current-context: live\nusers:\n- { name: me, user: { token: first } }\n- { name: old, user: { auth-provider: {} } }\n",
    ".kube/config": `current-context: test
contexts:
- { name: live, context: { cluster: live, user: me, namespace: jobs } }
- { name: test, context: { cluster: live, user: me } }
- { name: legacy, context: { cluster: live, user: old } }
clusters:
- { name: live, cluster: { server: "https://127.0.0.1:1", certificate-authority: ca.crt } }
users:
- { name: me, user: { token: second } }
preferences: {}
`,
  };

  it("are merged and chosen from as kubectl does", () => {
    const HOME = tempFolder(files);
    const KUBECONFIG = ["first", "absent", "empty", ".kube/config"].map((name) => join(HOME, name)).join(delimiter);
    const ca = { file: join(HOME, ".kube/ca.crt") };
    expect(findConnection({}, { HOME })).toMatchObject({ namespace: "default", token: { text: "second" }, ca });
    expect(findConnection({}, { HOME, KUBECONFIG })).toMatchObject({ namespace: "jobs", token: { text: "first" }, ca });
    expect(findConnection({ context: "test", namespace: "mine" }, { KUBECONFIG }).namespace).toBe("mine");
    expect(() => findConnection({ context: "lvie" }, { KUBECONFIG })).toThrow(/context "lvie".*"live"/);
    expect(() => findConnection({ context: "legacy" }, { KUBECONFIG })).toThrow(/auth-provider is not supported/);
    expect(() => findConnection({}, { HOME: tempFolder() })).toThrow(/there is no kubeconfig at .* not a pod/);
  });

  it("are refused as kubectl config view prints them without --raw", () => {
    const config = files[".kube/config"]
      .replace("certificate-authority: ca.crt", "certificate-authority-data: DATA+OMITTED")
      .replace("second", "REDACTED");
    expect(() => findConnection({ kubeconfig: join(tempFolder({ config }), "config") }, {})).toThrow(
      /:7: .*certificate-authority-data: is not PEM text .* --raw\n.*:9: .*token: is not a token: .* --raw$/,
    );
  });
});
