/** The base of every error that the client throws. By itself, a server that cannot be reached. */
export class FraiseError extends Error {
  override name = "FraiseError";
}

/** The arguments cannot be written as a query. Nothing was sent. */
export class FraiseQueryError extends FraiseError {
  override name = "FraiseQueryError";
}

/** The database refused a request or failed to run it. */
export class FraiseAPIError extends FraiseError {
  override name = "FraiseAPIError";

  /**
   * @param statusCode 400 for a wrong query, 401 or 403 for a key, 429 for overload, 503 for a
   * store out of reach, 507 for a full disk.
   */
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}
