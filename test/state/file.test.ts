import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { FileLease } from "../../src/state/file-lease.js";
import { FileStore } from "../../src/state/file-store.js";
import { derivedSigningKey, storedSigningKey } from "../../src/state/signing-key.js";
import { leaseContract } from "../contracts/lease.js";
import { storeContract } from "../contracts/store.js";
import { builtFile } from "../support/cli.js";
import { tempFolder } from "../support/files.js";

storeContract("FileStore", () => {
  const file = join(tempFolder(), "new", "scaler.json");
  return { open: () => new FileStore(file), damage: (text) => writeFileSync(file, text) };
});

leaseContract("FileLease", () => {
  const file = join(tempFolder(), "new", "lock");
  return () => new FileLease(file);
});

it("keeps the state private, and a damaged file as it was found", async () => {
  const file = join(tempFolder({ "scaler.json": "{cut" }), "scaler.json");
  const store = new FileStore(file);
  const { revision } = await store.read();
  const copy = await store.setAside();
  await store.write({}, revision);
  expect(readFileSync(copy, "utf8")).toBe("{cut");
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

it("frees the lock the moment its process dies", async () => {
  const file = join(tempFolder(), "lock");
  const script = `const { FileLease } = await import(process.argv[1]);
    globalThis.lease = new FileLease(process.argv[2]);
    console.log(await lease.acquire());
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ["--input-type=module", "-e", script, builtFile("state/file-lease.js"), file]);
  onTestFinished(() => void holder.kill());
  expect(String(await once(holder.stdout, "data"))).toContain("true");
  const lease = new FileLease(file);
  expect(await lease.acquire()).toBe(false);
  holder.kill("SIGKILL");
  await once(holder, "exit");
  expect(await lease.acquire()).toBe(true);
  await lease.release();
});

it("locks a damaged file, and notices a deleted one", async () => {
  const file = join(tempFolder({ lock: "not a database ".repeat(100) }), "lock");
  const lease = new FileLease(file);
  expect(await lease.acquire()).toBe(true);
  rmSync(file);
  expect(lease.isHeld()).toBe(false);
  expect(await lease.acquire()).toBe(true);
  await lease.release();
});

it("gives a restarted daemon and a standby the same signing key, and other installations another", async () => {
  const folder = tempFolder();
  const key = await storedSigningKey(folder);
  expect(await storedSigningKey(folder)).toEqual(key);
  expect(await storedSigningKey(tempFolder())).not.toEqual(key);
  expect(statSync(join(folder, "worker.key")).mode & 0o777).toBe(0o600);
  expect(derivedSigningKey("secret", "a")).toEqual(derivedSigningKey("secret", "a"));
  expect(derivedSigningKey("secret", "a")).not.toEqual(derivedSigningKey("secret", "b"));
});
