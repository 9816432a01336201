import type { ContentfulStatusCode } from 'hono/utils/http-status';

/** The server's own answer to a request that it does not take. */
export class Refusal extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
    readonly headers?: Record<string, string>,
  ) {
    super(message);
  }
}
