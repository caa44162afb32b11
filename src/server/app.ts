import Fastify, { type FastifyError, type FastifyInstance, type FastifyReply } from "fastify";
import { InputError, messageOf } from "../model/problems.js";
import { type AccessOptions, registerAccess } from "./access.js";
import { Refusal } from "./refusal.js";

/** A route that takes more sets its own `bodyLimit`. */
const MAX_BODY_BYTES = 1024 * 1024;
const MAX_PARAMETER_LENGTH = 1000;

/** Routes validate with zod. Without a compiler of our own, Fastify would load two that nothing uses. */
function noCompiler(): never {
  throw new Error("routes take no JSON Schema");
}

export interface AppOptions extends AccessOptions {
  /** PEM text. */
  readonly tls?: { readonly cert: string; readonly key: string } | undefined;
  /** Told of a request that failed through no fault of its sender. */
  readonly onFailure?: ((message: string) => void) | undefined;
}

/** The daemon's server, guarded and without routes. Every error is `{ "error": message }`. */
export function createApp(options: AppOptions): FastifyInstance {
  const app: FastifyInstance = Fastify({
    ...(options.tls && { https: options.tls }),
    bodyLimit: MAX_BODY_BYTES,
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    routerOptions: { maxParamLength: MAX_PARAMETER_LENGTH },
    frameworkErrors: (error, _, reply) => void (reply as FastifyReply).code(400).send({ error: error.message }),
    // Long polls would otherwise hold up a shutdown.
    forceCloseConnections: true,
  });
  registerAccess(app, options);
  app.setNotFoundHandler((_, reply) => reply.code(404).send({ error: "there is no such route" }));
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const status = error.statusCode ?? (error instanceof InputError ? 400 : 500);
    const message =
      error.code === "FST_ERR_CTP_BODY_TOO_LARGE"
        ? `the request's body is larger than the limit of ${request.routeOptions.bodyLimit} bytes`
        : messageOf(error);
    if (status === 500) options.onFailure?.(`${request.method} ${request.routeOptions.url} failed: ${message}`);
    return reply
      .code(status)
      .type("application/json")
      .send({ error: message, ...(error instanceof Refusal && error.details) });
  });
  return app;
}
