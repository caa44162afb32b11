import { access } from "node:fs/promises";
import type { Readable } from "node:stream";
import { HttpClient, HttpError, withoutSecrets } from "../../http/client.js";
import { messageOf } from "../../model/problems.js";

const TIMEOUT_MS = 3000;
const RECHECK_PRESENT_MS = 60_000;
const RECHECK_MISSING_MS = 5000;

interface Finding {
  problem: Promise<string | undefined>;
  checkedAtMs: number;
}

/** A one-byte GET, because signed URLs and many servers refuse HEAD. */
async function statusOf(url: string): Promise<number> {
  const client = new HttpClient({ name: "the artifact", url, timeoutMs: TIMEOUT_MS });
  try {
    const reply = await client.request("GET", "", { headers: { range: "bytes=0-0" }, responseType: "stream" });
    (reply.body as Readable).destroy();
    return reply.status;
  } catch (error) {
    if (!(error instanceof HttpError) || error.status === undefined || error.status >= 500) throw error;
    (error.body as Readable).destroy();
    return error.status;
  } finally {
    client.close();
  }
}

async function urlProblem(url: string): Promise<string | undefined> {
  const status = await statusOf(url);
  // 416 is the answer to a range of an empty file.
  if (status < 400 || status === 416) return undefined;
  return `the artifact ${withoutSecrets(url)} is missing: its server answered ${status}`;
}

/** Says whether pools' artifacts exist. A slow server delays only the first look at a URL. */
export class Artifacts {
  readonly #findings = new Map<string, Finding>();

  /** Why the artifact cannot be had. Schemes that only the cluster can fetch, such as `s3://`, are taken on trust. */
  async problemWith(artifact: string, nowMs: number): Promise<string | undefined> {
    if (/^https?:\/\//i.test(artifact)) return this.#urlProblem(artifact, nowMs);
    if (artifact.includes("://")) return undefined;
    return access(artifact).then(
      () => undefined,
      () => `the artifact ${artifact} is missing`,
    );
  }

  keepOnly(artifacts: ReadonlySet<string | undefined>): void {
    for (const url of this.#findings.keys()) if (!artifacts.has(url)) this.#findings.delete(url);
  }

  async #urlProblem(url: string, nowMs: number): Promise<string | undefined> {
    const finding = this.#findings.get(url) ?? { problem: urlProblem(url).catch(messageOf), checkedAtMs: nowMs };
    this.#findings.set(url, finding);
    const problem = await finding.problem;
    if (Math.abs(nowMs - finding.checkedAtMs) >= (problem ? RECHECK_MISSING_MS : RECHECK_PRESENT_MS)) {
      finding.checkedAtMs = nowMs;
      // A server that is down says nothing about the artifact, so the last finding stands.
      void urlProblem(url)
        .catch(() => problem)
        .then((latest) => {
          finding.problem = Promise.resolve(latest);
        });
    }
    return problem;
  }
}
