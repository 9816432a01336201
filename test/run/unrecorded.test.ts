import { genkit } from 'genkit';
import { configureHindsight, finalizeHindsightInteraction, localStore, withFallback } from 'genkitx-hindsight';
import { defineHindsightFlow, memory } from 'genkitx-hindsight/genkit';
import { memoryStore } from 'genkitx-hindsight/testing';
import { expect, it, onTestFinished } from 'vitest';
import { serveApi } from '../../src/interfaces/servers/api.js';
import { scratchFile } from '../support/scratch.js';

const loan = { category: 'credit', request: 'boat loan' };

async function unwritable(settings = {}, wrap = (store) => store) {
  const store = memoryStore();
  const categories = { credit: { adverseOutcomes: ['defaulted'], ...settings } };
  const hindsight = configureHindsight({ store: wrap(store), categories });
  onTestFinished(() => hindsight.close());
  await hindsight.retain({ category: 'credit', text: 'boat loan of another applicant' });
  store.fault = ({ method }) => {
    if (method === 'apply') throw new Error('disk on fire');
  };
  return hindsight;
}

it('withholds a decision with no record, and names the cause and the way to turn that off', async () => {
  const hindsight = await unwritable();
  const error = await hindsight.run(loan, async (context) => ({ context })).catch((error) => error);
  expect(error.code).toBe('audit_failed');
  expect(error.message).toMatch(/disk on fire.*requireAudit: false/);
  expect(error.result.context).toContain('another applicant');
  expect(JSON.stringify({ ...error, stack: error.stack })).not.toContain('another applicant');
});

it('returns it with requireAudit: false, and in a category that decides nothing', async () => {
  const hindsight = await unwritable({ requireAudit: false });
  for (const category of ['credit', 'chat'])
    expect(await hindsight.run({ ...loan, category }, async () => 'yes')).toMatchObject({
      result: 'yes',
      stored: 'none',
    });
});

it('takes an outbox for a record only on a lasting disk', async () => {
  const run = async (volatile) => {
    const hindsight = await unwritable({}, (store) =>
      withFallback(store, localStore({ path: scratchFile(), volatile })),
    );
    return hindsight.run(loan, async () => 'yes');
  };
  expect((await run(false)).stored).toBe('outbox');
  await expect(run(true)).rejects.toMatchObject({ code: 'audit_failed', result: 'yes' });
});

it('does so in a flow, in the middleware and in the last step', async () => {
  const hindsight = await unwritable();
  const ai = genkit({});
  const flow = defineHindsightFlow(ai, { name: 'credit', hindsight, shared: true }, async () => 'yes');
  await expect(flow('boat loan')).rejects.toMatchObject({ code: 'audit_failed', result: 'yes' });

  const message = { role: 'model', content: [{ text: 'yes' }] };
  const model = ai.defineModel({ name: 'desk' }, async () => ({ message, finishReason: 'stop' }));
  const use = [memory({ category: 'credit', hindsight, shared: true })];
  const error = await ai.generate({ model, prompt: 'boat loan', use }).catch((error) => error);
  expect(error).toMatchObject({ code: 'audit_failed', result: { message } });
  expect(JSON.stringify(error.result)).not.toContain('another applicant');

  await expect(finalizeHindsightInteraction({ ...loan, response: 'yes' })).rejects.toMatchObject({
    code: 'audit_failed',
  });
});

it('does so over HTTP', async () => {
  const options = { version: '0', host: '127.0.0.1', port: 0, keys: [], tenantId: 'default', write: true, rate: 10 };
  let store;
  const hindsight = await unwritable({}, (given) => {
    store = given;
    return given;
  });
  const { url, close } = await serveApi({ ...options, hindsight });
  onTestFinished(close);
  const post = (name, body) =>
    fetch(new URL(`/v1/${name}`, url), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const { fault } = store;
  store.fault = undefined;
  const { briefingId } = await (await post('briefing', loan)).json();
  store.fault = fault;
  const response = await post('decision', { briefingId, response: 'yes' });
  expect(response.status).toBe(503);
  expect((await response.json()).error).toEqual({
    code: 'audit_failed',
    final: { decidedBy: 'model', reasons: [] },
    message: expect.any(String),
    result: { response: 'yes' },
  });
  store.fault = undefined;
  expect(await (await post('decision', { briefingId, response: 'yes' })).json()).toMatchObject({ stored: 'primary' });
});
