import { open } from "node:fs/promises";
import { submitBatch } from "../tasks/batches/submit.js";
import { DEFAULT_PACKAGE_SIZE, packagesOf } from "../tasks/input/packages.js";
import type { TaskService } from "../tasks/service.js";
import type { Log } from "./log.js";
import type { DueBatch } from "./scheduled-batches.js";

export async function submitScheduled(service: TaskService, due: DueBatch, log: Log): Promise<void> {
  const { pool, batch } = due;
  const session = await service.session();
  const key = `${pool.name}/${batch.name} of ${new Date(due.dueAtMs).toISOString()}`;
  const input = await open(batch.input);
  try {
    const splitting = {
      packageSize: batch.packageSize ?? DEFAULT_PACKAGE_SIZE,
      header: batch.header,
      quotes: batch.quotes,
    };
    const packages = packagesOf(input.createReadStream(), splitting);
    const { record } = await submitBatch(session, { pool, name: batch.name, key, input: { packages } });
    const fields = { event: "batch-scheduled", pool: pool.name, batch: record.id };
    log.info(fields, `the scheduled batch ${key} is ${record.id}`);
  } finally {
    await input.close();
  }
}
