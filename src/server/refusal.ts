/** Thrown by a route or a guard to answer with this status and `{ "error": message }`. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly statusCode: number;
  /** More fields of the answer. */
  readonly details: object;

  constructor(statusCode: number, message: string, details: object = {}) {
    super(message);
    this.statusCode = statusCode;
    this.details = details;
  }
}
