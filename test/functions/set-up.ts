import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { initializeApp } from 'firebase-admin/app';
import { getAuth } from 'firebase-admin/auth';
import { createHindsight, createRouter } from 'genkitx-hindsight';
import { firestoreStore } from 'genkitx-hindsight/firestore';
import { afterAll, beforeEach } from 'vitest';
import { CATEGORIES } from '../../flows/app.js';
import { ASSESSMENT } from '../e2e/model-server.js';
import { emulatorFirestore } from '../support/emulator.js';

const PROJECT = 'demo-hindsight';
if (!process.env.EMULATED_FUNCTIONS) throw new Error('Run these tests with: npm run test:functions');
const { modelUrl, config, ...settings } = JSON.parse(process.env.EMULATED_FUNCTIONS);
const { host, port } = JSON.parse(readFileSync(config, 'utf8')).emulators.functions;

export const ORIGIN = `http://${host}:${port}`;
export const FUNCTIONS = `${ORIGIN}/${PROJECT}/us-central1`;
export const auth = getAuth(initializeApp({ projectId: PROJECT }));
export const { secrets } = settings;
export const firestore = emulatorFirestore({ projectId: PROJECT });
const store = firestoreStore({ firestore });
/** The lender's back office: another process on the function's database. */
export const backOffice = createHindsight({
  store,
  secret: secrets.HINDSIGHT_SECRET,
  deadlineMs: 30_000,
  categories: { credit: { ...CATEGORIES.credit, openOutcomes: ['late'] } },
});
export const router = createRouter({ store, tiers: [{ name: 'any', model: 'any', price: { input: 0, output: 0 } }] });

export const BLOCK = {
  fraud_score: 91,
  risk_category: 'high',
  action: 'block',
  indicators: ['far above the usual amount'],
  explanation: 'The payment is unlike the others.',
  confidence_score: 0.9,
};

/** Stands in for Gemini, at the address that the function was given before the tests began. */
export const model = { requests: [], status: 200 };
const server = createServer(async (request, response) => {
  const prompt = await text(request);
  model.requests.push({ key: request.headers['x-goog-api-key'], prompt });
  const content = {
    role: 'model',
    parts: [{ text: JSON.stringify(prompt.includes('fraud_score') ? BLOCK : ASSESSMENT) }],
  };
  const answer = { candidates: [{ index: 0, finishReason: 'STOP', content }] };
  response.writeHead(model.status, { 'content-type': 'application/json' });
  response.end(JSON.stringify(model.status === 200 ? answer : { error: { message: 'Invalid key' } }));
}).listen(new URL(modelUrl).port, '127.0.0.1');
await once(server, 'listening');

beforeEach(() => void Object.assign(model, { requests: [], status: 200 }));
afterAll(async () => {
  server.close();
  server.closeAllConnections();
  await backOffice.close();
  await firestore.terminate();
});

/** An ID token of the Auth emulator's kind, for a new user. The Functions emulator checks no signature. */
function idToken(claims) {
  const parts = [
    { alg: 'none', typ: 'JWT' },
    { sub: randomUUID(), aud: PROJECT, ...claims },
  ];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

/** Calls the function by the callable protocol, signed in if there are claims. */
export async function call(claims, data, { stream = false, name = 'credit' } = {}) {
  const response = await fetch(`${FUNCTIONS}/${name}`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      ...(stream && { accept: 'text/event-stream' }),
      ...(claims && { authorization: `Bearer ${idToken(claims)}` }),
    },
    body: JSON.stringify({ data }),
  });
  const body = await response.text();
  return JSON.parse(stream ? body.match(/^data: (.*)$/m)[1] : body);
}

export const newLender = () => ({ staff: true, tenantId: randomUUID() });

/** Stores a decided loan, as the callable would. */
export function approved(tenantId, caseId, request = `Loan ${caseId}`) {
  return backOffice.run(
    { tenantId, category: 'credit', caseId, runId: caseId, request },
    () => 'approve',
    (decision) => ({ response: 'Perhaps', decision, reasons: ['income'], confidenceScore: 0.1 }),
  );
}

const hmac = (key, data) => createHmac('sha256', key).update(data).digest('hex');
export const signature = (tenantId, body) => `sha256=${hmac(hmac(secrets.WEBHOOK_SECRET, tenantId), body)}`;

export async function deliver(tenantId, outcome, signed?) {
  // Indented, so that only a check of the raw bytes passes.
  const body = JSON.stringify(outcome, null, 1);
  const response = await fetch(`${FUNCTIONS}/outcomeWebhook?tenant=${tenantId}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'x-signature': signed ?? signature(tenantId, body) },
    body,
  });
  return { status: response.status, retryAfter: response.headers.get('retry-after'), ...(await response.json()) };
}
