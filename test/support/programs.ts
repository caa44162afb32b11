import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";

const CACHE = resolve(import.meta.dirname, "../../.cache/programs");

/** The conda-forge packages that bring each program. The first names its folder in the cache. */
const PACKAGES = {
  nomad: ["nomad"],
  "kube-apiserver": ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd", "kubernetes-helm"],
  "rabbitmq-server": ["rabbitmq-server"],
  "redis-server": ["redis-server"],
  initdb: ["postgresql"],
  celery: ["celery", "redis-py"],
  rq: ["rq"],
  moto_server: ["moto", "flask", "flask-cors"],
};
type Program = keyof typeof PACKAGES;

const folderOf = ([first]: string[]) => join(CACHE, first.split("=")[0]);

export function onPath(program: string) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find((file) => existsSync(file));
}

function locate(program: Program) {
  const cached = join(folderOf(PACKAGES[program]), "bin", program);
  return existsSync(cached) ? cached : onPath(program);
}

/** Fetches what is missing. */
export function installPrograms() {
  if (!onPath("micromamba")) return;
  for (const [program, packages] of Object.entries(PACKAGES)) {
    if (locate(program as Program)) continue;
    console.error(`Installing ${packages.join(" and ")} from conda-forge into ${CACHE}`);
    mkdirSync(CACHE, { recursive: true });
    try {
      const prefix = folderOf(packages);
      execFileSync("micromamba", ["create", "-q", "-y", "-p", prefix, "-c", "conda-forge", ...packages]);
    } catch (error) {
      console.error(`Could not install ${program}: ${error.message}`);
    }
  }
}

/** For `describe.skipIf(!path)`: says how to get a missing program. Under CI that is a failure, not a skip. */
export function needed(path: string | undefined, program: string, howToGet: string) {
  if (path) return path;
  const message = `${program} is not installed: ${howToGet}`;
  if (process.env.CI === "true") throw new Error(message);
  console.warn(`Skipping tests: ${message}`);
  return undefined;
}

/** A program of a Debian package that `.ci/install-programs` installs, or unpacks into the cache. */
export function findDebianProgram(debianPackage: string, path: string) {
  const [unpacked, program] = [join(CACHE, debianPackage, path), basename(path)];
  const found = existsSync(unpacked) ? unpacked : onPath(program);
  return needed(found, program, "put it on PATH, or run .ci/install-programs");
}

export function findProgram(program: Program) {
  const howToGet = `put it on PATH, or install micromamba so that the tests fetch ${PACKAGES[program].join(" and ")}`;
  return needed(locate(program), program, howToGet);
}
