import type { FastifyInstance } from "fastify";
import { WORKER_ROUTES } from "../../protocol/worker.js";
import { claimEffect, finishEffect } from "../../tasks/effects.js";
import type { TaskService } from "../../tasks/service.js";
import { parsed } from "./parse-request.js";
import { claimEffectRequest, finishEffectRequest } from "./task-requests.js";

/** The two halves of `once`. They are all that `batch run` serves. */
export function registerEffectRoutes(app: FastifyInstance, { tasks }: { readonly tasks: TaskService }): void {
  app.post(WORKER_ROUTES.claimEffect, async ({ worker, body }) =>
    claimEffect(await tasks.session(), worker.id, parsed(claimEffectRequest, body)),
  );

  app.post(WORKER_ROUTES.finishEffect, async ({ body }) => {
    await finishEffect(await tasks.session(), parsed(finishEffectRequest, body));
    return {};
  });
}
