import type { ContentfulStatusCode } from 'hono/utils/http-status';

/** An HTTP error for a request that the server rejects. */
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
