import { InputError } from "../model/problems.js";

/** This daemon does not lead, or cannot use its store. The caller tries again, here or at another daemon. */
export class UnavailableError extends Error {
  override readonly name = "UnavailableError";
  readonly statusCode = 503;
}

export class NotFoundError extends InputError {
  readonly statusCode = 404;
}
