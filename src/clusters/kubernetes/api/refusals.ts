import { HttpError, hasStatus } from "../../../http/client.js";
import { messageOf } from "../../../model/problems.js";

/** The API server's own words for a refusal, where it gave any. */
export function refusalOf(error: unknown): string {
  const message = error instanceof HttpError ? (error.body as { message?: unknown } | undefined)?.message : undefined;
  return typeof message === "string" ? message : messageOf(error);
}

/** Without the pod's name, which differs each time. */
export const podRefusalOf = (error: unknown): string => refusalOf(error).replace(/^pods? "[^"]*" is \w+: /i, "");

/** Of an error, or of the text in which a controller passes one on. */
export const isFullQuota = (error: unknown): boolean => refusalOf(error).includes("exceeded quota");

/** The server has understood the request and will not do it, so nothing was written and repeating it is no use. */
export function isRefusal(error: unknown): boolean {
  return [400, 403, 404, 422].some((status) => hasStatus(error, status));
}
