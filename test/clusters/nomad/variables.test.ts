import { randomUUID } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { NomadLease } from "../../../src/clusters/nomad/leadership/lease.js";
import { NomadStore } from "../../../src/clusters/nomad/leadership/store.js";
import { InputError } from "../../../src/model/problems.js";
import { leaseContract } from "../../contracts/lease.js";
import { storeContract } from "../../contracts/store.js";
import { tempFolder } from "../../support/files.js";
import { NOMAD, startNomad, type TestNomad } from "../../support/nomad.js";
import { messagesOf, POLICY, tokenWith } from "./support.js";

describe.skipIf(!NOMAD)("Nomad's variables", () => {
  let nomad: TestNomad;
  let policyToken: string;
  beforeAll(async () => {
    nomad = await startNomad({ clients: 0, acl: true });
    policyToken = await tokenWith(nomad, POLICY);
  });
  afterAll(() => nomad?.stop());

  function installation(token = policyToken) {
    const options = { connection: { url: nomad.url, token, namespace: "default" }, owner: randomUUID() };
    const closing = <T extends { close(): void }>(part: T) => {
      onTestFinished(() => part.close());
      return part;
    };
    return {
      lease: (stateDir = tempFolder()) => closing(new NomadLease({ ...options, stateDir })),
      store: () => closing(new NomadStore(options)),
      put: (Items) => nomad.api("PUT", `/v1/var/scaler/${options.owner}/state`, { Items }),
      list: () => nomad.api("GET", `/v1/vars?prefix=scaler/${options.owner}/`),
    };
  }

  leaseContract("Nomad's lock", () => installation().lease);
  storeContract("Nomad's variables", () => {
    const { store, put } = installation();
    return { open: store, damage: (data) => put({ format: "1", data }) };
  });

  it("gives the lock at once to a daemon that restarts on its state folder, and to no other", async () => {
    const { lease } = installation();
    const stateDir = tempFolder();
    const killed = lease(stateDir);
    await killed.acquire();
    killed.close();
    expect([await lease().acquire(), await lease(stateDir).acquire()]).toEqual([false, true]);
  });

  it("is not held after a freeze, until it is acquired again", async () => {
    const lease = installation().lease();
    await lease.acquire();
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 16_000);
    const held = lease.isHeld();
    now.mockRestore();
    expect(held).toBe(false);
    expect(await lease.acquire()).toBe(true);
  });

  it("holds the state of 16,000 workers, and leaves no old part behind", async () => {
    const { store, list } = installation();
    const large = () => ({ workers: Array.from({ length: 16_000 }, () => ({ id: randomUUID(), at: Math.random() })) });
    const [writer, value] = [store(), large()];
    const revision = await writer.write(value, await writer.write(large(), 0));
    await expect(store().write(large(), 0)).rejects.toThrow("another daemon");
    expect(await store().read()).toEqual({ revision, value });
    await writer.write({}, revision);
    expect(await list()).toHaveLength(1);
  });

  it("sets every part of a large state aside", async () => {
    const { store } = installation();
    const value = { workers: Array.from({ length: 8000 }, () => randomUUID()) };
    const writer = store();
    const revision = await writer.write(value, 0);
    const [, path, last] = /variable (\S+), continued in .* to damaged\/(\d+)$/.exec(await writer.setAside());
    await writer.write({}, revision);
    const paths = [path, ...Array.from({ length: Number(last) }, (_, index) => `${path}/${index + 1}`)];
    const parts = await Promise.all(paths.map(async (one) => (await nomad.api("GET", `/v1/var/${one}`)).Items.data));
    expect(JSON.parse(gunzipSync(Buffer.from(parts.join(""), "base64")).toString())).toEqual(value);
  });

  it("refuses a newer format", async () => {
    const { store, put } = installation();
    await put({ format: "2" });
    await expect(store().read()).rejects.toThrow(InputError);
  });

  it("checks the token's rights without writing", async () => {
    const sound = installation();
    expect([await sound.store().check(), await sound.list()]).toEqual([[], []]);
    const weak = installation(await tokenWith(nomad, POLICY.replace('"write", ', "")));
    const advice = /may not .* variables.*variables \{ path "scaler\//;
    expect(await messagesOf(weak.store().check())).toEqual([expect.stringMatching(advice)]);
    await expect(weak.lease().acquire()).rejects.toThrow(advice);
  });
});
