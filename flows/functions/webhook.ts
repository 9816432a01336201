import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Request } from 'firebase-functions/https';
import { warn } from 'firebase-functions/logger';
import { HindsightError } from 'genkitx-hindsight';
import { isBadInput } from './input.js';
import { recordOutcome } from './outcomes.js';

interface Answer {
  status: number;
  body: { stored: string } | { error: string };
}

/** 503 asks the sender to try again. Any other status is final. */
export async function answerWebhook(request: Request, secret: string): Promise<Answer> {
  if (request.method !== 'POST') return { status: 405, body: { error: 'Send the outcome with POST.' } };
  const { tenant } = request.query;
  if (typeof tenant !== 'string' || !isSigned(request, hmac(secret, tenant))) {
    return {
      status: 401,
      body: { error: "Name the ?tenant=, and sign the body with that tenant's key in X-Signature." },
    };
  }
  try {
    const { stored } = await recordOutcome(tenant, request.body, 'webhook');
    return { status: 200, body: { stored } };
  } catch (error) {
    if (isBadInput(error)) return { status: 400, body: { error: error.message } };
    if (!(error instanceof HindsightError)) throw error;
    warn(error.message, { code: error.code });
    // A chargeback can overtake its decision. Many senders would take a 404 as final.
    const what = error.code === 'not_found' ? 'There is no such case yet' : 'The outcome could not be stored';
    return { status: 503, body: { error: `${what}. Send it again later.` } };
  }
}

function hmac(key: string, text: string | Buffer): string {
  return createHmac('sha256', key).update(text).digest('hex');
}

/** Each tenant has a key of its own, so no sender can write another's outcomes. A replay is only a repeat. */
function isSigned(request: Request, key: string): boolean {
  const expected = Buffer.from(`sha256=${hmac(key, request.rawBody ?? '')}`);
  const given = Buffer.from(request.get('x-signature') ?? '');
  return given.length === expected.length && timingSafeEqual(given, expected);
}
