import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { findDebianProgram } from "../../support/programs.js";

/** For `describe.skipIf(!SIDEKIQ)`. */
export const SIDEKIQ = findDebianProgram("ruby-sidekiq", "usr/bin/sidekiq");
export const SIDEKIQ_JOBS = join(import.meta.dirname, "sidekiq.rb");

/** Publishes with Sidekiq's own client. */
export const pushToSidekiq = (url: string, jobs: object[] | string) =>
  promisify(execFile)("ruby", [SIDEKIQ_JOBS, typeof jobs === "string" ? jobs : JSON.stringify(jobs)], {
    env: { ...process.env, REDIS_URL: url },
  });
