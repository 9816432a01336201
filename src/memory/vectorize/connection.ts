import { setMaxListeners } from 'node:events';
import type { HindsightClient } from '@vectorize-io/hindsight-client';
import { HindsightError } from '../../core/errors.js';
import { within } from '../../core/time.js';

export const CLIENT_METHODS = [
  'retainBatch',
  'recall',
  'reflect',
  'getDocument',
  'deleteDocument',
  'getVersion',
] as const;
export type Client = Pick<HindsightClient, (typeof CLIENT_METHODS)[number]>;

export function statusOf(error: unknown): number | undefined {
  return (Object(error) as { statusCode?: number }).statusCode;
}

export function wrongAddress(): HindsightError {
  const message = "What answers at the client's baseUrl is not the Hindsight API. Check its port and path.";
  return new HindsightError('store_misconfigured', message);
}

export function serverError(code: HindsightError['code'], problem: string): HindsightError {
  return new HindsightError(code, `The Hindsight server ${problem}`);
}

/** The client's own message is left out, even as a cause: it can hold the key, a URL's password or a memory's text. */
function toServerError(error: unknown): HindsightError {
  if (error instanceof HindsightError) return error;
  const status = statusOf(error);
  if (status === undefined) {
    const cure = "Check that it is running, and the client's baseUrl and apiKey.";
    return serverError('store_unavailable', `could not be reached. ${cure}`);
  }
  if (status === 401 || status === 403)
    return serverError('store_misconfigured', `refused the client's apiKey (HTTP ${status}). Check the key.`);
  if (status < 400 || status === 404 || status === 405) return wrongAddress();
  if ([400, 413, 422].includes(status))
    return serverError('record_refused', `refused the request (HTTP ${status}). Its log has the cause.`);
  return serverError('store_unavailable', `failed (HTTP ${status}). Its log has the cause.`);
}

/** The user's client, with the deadlines and errors that it lacks. */
export class ServerConnection {
  private readonly closing = new AbortController();

  constructor(
    private readonly client: Client,
    private readonly bankPrefix: string,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  /** A partition is a digest of tenant, category and user. Its length is fixed, so prefixes cannot run into it. */
  bankOf(partition: string): string {
    return `${this.bankPrefix}-${partition}`;
  }

  async call<T>(deadlineMs: number, work: (client: Client, signal: AbortSignal) => Promise<T>): Promise<T> {
    const request = new AbortController();
    const late = (): never => {
      throw serverError(
        'store_unavailable',
        `did not answer in ${deadlineMs} ms. Check its load, or raise deadlineMs.`,
      );
    };
    try {
      return await within(deadlineMs, work(this.client, request.signal), late, this.closing.signal);
    } catch (error) {
      request.abort();
      throw toServerError(error);
    }
  }

  close(): void {
    this.closing.abort();
  }
}

/** A 404 means "no such bank or document" only if it came from the API, and not from a wrong path. */
export async function checkAddress(client: Client, signal: AbortSignal): Promise<void> {
  if (typeof (await client.getVersion({ signal })).api_version !== 'string') throw wrongAddress();
}
