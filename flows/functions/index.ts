import { initializeApp } from 'firebase-admin/app';
import { onInit } from 'firebase-functions/core';
import { onDocumentCreated } from 'firebase-functions/firestore';
import {
  type CallableRequest,
  HttpsError,
  type HttpsFunction,
  onCallGenkit,
  onRequest,
} from 'firebase-functions/https';
import { info } from 'firebase-functions/logger';
import { setGlobalOptions } from 'firebase-functions/options';
import { defineSecret, defineString } from 'firebase-functions/params';
import { onSchedule } from 'firebase-functions/scheduler';
import { genkit } from 'genkit';
import { app } from './app.js';
import { decideCredit, decideFraud, rethrowForCaller } from './callables.js';
import { REGION, serveStaff } from './dashboard.js';
import { recordDocument } from './outcomes.js';
import { staffOf } from './staff.js';
import { answerWebhook } from './webhook.js';

// Each secret becomes an environment variable, which is where the flows and the package look for it.
const geminiKey = defineSecret('GEMINI_API_KEY');
const hindsightSecret = defineSecret('HINDSIGHT_SECRET');
const webhookSecret = defineSecret('WEBHOOK_SECRET');
const webApiKey = defineString('WEB_API_KEY', { description: "The Web API key in the project's settings" });

// The store keeps up to 64 MiB of indexes, and a model or a fit may take longer than the default minute.
setGlobalOptions({ region: REGION, memory: '1GiB', timeoutSeconds: 300 });
initializeApp();
// Before any handler, so that no flow can start Genkit's own telemetry first.
onInit(app);

const ai = genkit({});

function forStaff(name: string, decide: (tenantId: string, body: unknown) => Promise<unknown>): HttpsFunction {
  return onCallGenkit(
    {
      authPolicy: (auth: CallableRequest['auth'] | null): boolean => staffOf(auth?.token) !== undefined,
      secrets: [geminiKey, hindsightSecret],
    },
    // With no inputSchema: onCallGenkit would answer "INTERNAL" to Genkit's check of it.
    ai.defineFlow(name, async (body: unknown, { context }): Promise<unknown> => {
      const staff = staffOf(context?.auth?.token);
      if (!staff) throw new HttpsError('permission-denied', 'Sign in as staff of a lender.');
      return decide(staff.tenantId, body).catch(rethrowForCaller);
    }),
  );
}

export const credit = forStaff('creditForStaff', decideCredit);
export const fraud = forStaff('fraudForStaff', decideFraud);

// An instance is frozen after each response, so fits and sweeps happen here and nowhere else.
export const maintain = onSchedule(
  { schedule: 'every 15 minutes', timeoutSeconds: 540, secrets: [hindsightSecret] },
  async (): Promise<void> => {
    const { hindsight } = await app();
    const report = await hindsight.maintain();
    // Cloud Scheduler then shows the job as failed.
    if (report.status === 'failed') throw new Error(`maintain failed: ${JSON.stringify(report.failed)}`);
    info(`maintain: ${report.status}`, report);
  },
);

export const outcomeCreated = onDocumentCreated(
  { document: 'tenants/{tenantId}/outcomes/{id}', retry: true, secrets: [hindsightSecret] },
  async ({ params, data }): Promise<void> => data && recordDocument(params.tenantId, data),
);

export const outcomeWebhook = onRequest(
  { secrets: [hindsightSecret, webhookSecret] },
  async (request, response): Promise<void> => {
    const { status, body } = await answerWebhook(request, webhookSecret.value());
    if (status === 503) response.set('Retry-After', '60');
    response.status(status).json(body);
  },
);

export const dashboard = onRequest(
  { secrets: [hindsightSecret] },
  (request, response): Promise<void> => serveStaff(request, response, webApiKey.value()),
);
