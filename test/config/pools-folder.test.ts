import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { PoolsFolder } from "../../src/config/pools/pools-folder.js";
import { loadSettings } from "../../src/config/settings/settings.js";
import { tempFolder, writeFiles } from "../support/files.js";
import { waitFor } from "../support/wait.js";

const POOL = "command: [true]\ncpu: 1\nmemory: 1GB\n";

function open(files: Record<string, string>) {
  const folder = tempFolder(files);
  return { folder, pools: new PoolsFolder(loadSettings({ set: [`pools.dir=${folder}`] })) };
}

it("takes any folder's name for a pool's, and follows links", async () => {
  const names = ["50% ü", "__proto__", "a b"];
  const { folder, pools } = open({
    ...Object.fromEntries(names.map((name) => [`${name}/worker.yml`, POOL])),
    ...{ "README.md": "", ".git/config": "" },
  });
  symlinkSync(join(folder, "a b"), join(folder, "linked"));
  symlinkSync(join(folder, "README.md"), join(folder, "notes"));
  expect((await pools.read(0)).map(({ spec }) => spec?.name)).toEqual([...names, "linked"]);
});

it("excludes only the pool whose file is invalid or missing, until it is mended", async () => {
  const { folder, pools } = open({ "a/worker.yml": POOL, "b/worker.yml": "cpuu: 1", "c/worker.yaml": POOL });
  const [a, b, c] = await pools.read(0);
  expect([a.excluded, b.spec, c.spec]).toEqual([undefined, undefined, undefined]);
  expect(b.excluded).toContain('did you mean "cpu"');
  expect(c.excluded).toMatch(/c\/worker.yml cannot be read: .*rename worker.yaml/);
  writeFiles(folder, { "b/worker.yml": POOL });
  const again = await pools.read(0);
  expect(again[1]).toMatchObject({ spec: { name: "b" }, excluded: undefined });
  expect(again[0].spec).toBe(a.spec);
});

it("rejects when the folder cannot be read, rather than say that there are no pools", async () => {
  const pools = new PoolsFolder(loadSettings({ set: [`pools.dir=${join(tempFolder(), "gone")}`] }));
  await expect(pools.read(0)).rejects.toThrow("gone cannot be read");
});

it("excludes a pool while its artifact is missing", async () => {
  const { folder, pools } = open({ "a/worker.yml": `${POOL}artifact: a.jar` });
  expect((await pools.read(0))[0].excluded).toContain("a.jar is missing");
  writeFiles(folder, { "a/a.jar": "" });
  expect((await pools.read(0))[0].excluded).toBeUndefined();
});

it("asks an artifact's server seldom, and keeps its last word while it fails", async () => {
  let status = 404;
  const requests: unknown[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://u:hunter2@127.0.0.1:${(server.address() as AddressInfo).port}/a.jar`;
  const { pools } = open({ "a/worker.yml": `${POOL}artifact: ${url}?key=hunter2` });
  const excluded = async (nowMs: number) => (await pools.read(nowMs))[0].excluded;

  expect(await excluded(0)).toMatch(/^(?!.*hunter2).*answered 404/);
  await excluded(1000);
  expect(requests).toEqual(["/a.jar?key=hunter2"]);
  status = 206;
  await waitFor("the artifact to be found", async () => !(await excluded(10_000)));
  status = 503;
  let nowMs = 100_000;
  await waitFor("two failed looks", async () => {
    nowMs += 60_000;
    return (await excluded(nowMs)) !== undefined || requests.length > 4;
  });
  expect(await excluded(nowMs)).toBeUndefined();
});
