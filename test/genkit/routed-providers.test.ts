import { openAICompatible } from '@genkit-ai/compat-oai';
import { googleAI } from '@genkit-ai/google-genai';
import { googleAI as olderGoogleAI } from '@genkit-ai/googleai';
import { ollama } from 'genkitx-ollama';
import { describe, expect, it } from 'vitest';
import { modelServer } from '../e2e/model-server.js';
import { FAST, pathOf, routedSetUp, TOP, Verdict } from './routed-set-up.js';

const apiKey = 'test-key';
const gemini = {
  name: 'google-genai',
  model: 'googleai/gemini-2.5-flash',
  plugin: (baseUrl) => googleAI({ apiKey, baseUrl }),
};
const older = {
  name: 'googleai',
  model: 'googleai/gemini-2.5-flash',
  plugin: (baseUrl) => olderGoogleAI({ apiKey, baseUrl, apiVersion: 'v1beta' }),
};
const compatible = {
  name: 'compat-oai',
  model: 'groq/small',
  plugin: (url) => openAICompatible({ name: 'groq', apiKey, baseURL: `${url}/openai/v1`, maxRetries: 0 }),
};
const local = { name: 'ollama', model: 'ollama/small', plugin: (serverAddress) => ollama({ serverAddress }) };
const sure = { output: { decision: 'decline', confidence: 1 } };

/** The real plugin as the cheap tier, under a scripted top tier. */
async function below({ model, plugin }, serving, { config, ...more } = {}) {
  const { url, requests } = await modelServer(serving);
  const made = routedSetUp({ tiers: [{ ...FAST, model, config }, TOP], plugins: [plugin(url)], top: [sure], ...more });
  return { ...made, requests, path: async (call) => pathOf((await made.ask(call)).custom.routing) };
}

describe.each([gemini, older, compatible, local])('$name', (provider) => {
  it.each([false, true])('answers, with each kind of token counted once (streaming: %s)', async (streams) => {
    const { ask } = await below(provider, { content: 'Hi there' });
    const seen = [];
    const response = await ask(streams ? { onChunk: ({ text }) => seen.push(text) } : {});
    expect([response.text, seen.join('')]).toEqual(['Hi there', streams ? 'Hi there' : '']);
    expect(response.custom.routing.attempts).toMatchObject([
      provider === local
        ? { estimated: true, tokens: { output: 2 } }
        : { tokens: { input: 60, cached: 40, output: 10, reasoning: 7 } },
    ]);
  });

  it('is told the schema, and passed over for an answer that is not JSON', async () => {
    const { path, requests, lastCall } = await below(provider, { content: 'Sure!' });
    expect(await path({ output: { schema: Verdict } })).toEqual(['fast schema', 'top']);
    expect(requests[0].raw).toContain('confidence');
    expect((await lastCall()).attempts[0].cost).toBeGreaterThan(0);
  });

  it("is skipped after three of a proxy's 502 pages", async () => {
    const { path, requests } = await below(provider, { status: 502, failure: '<html>Bad gateway</html>' });
    const call = { output: { schema: Verdict } };
    for (let i = 0; i < 3; i++) expect(await path(call)).toEqual(['fast error', 'top']);
    expect(await path(call)).toEqual(['top']);
    expect(requests).toHaveLength(3);
  });

  it('is left behind when it hangs', async () => {
    const { path } = await below(provider, { hangs: true }, { timeoutMs: 50 });
    expect(await path()).toEqual(['fast timeout', 'top']);
  });

  it("is sent none of another provider's config", async () => {
    const { ask, requests, top } = await below(provider, {});
    await ask({ config: { temperature: 0.25, apiKey: 'for-the-top', effort: 'high', version: 'top-2' } });
    expect(top.requests).toEqual([]);
    expect(requests[0].raw).toContain('0.25');
    expect(JSON.stringify(requests)).not.toMatch(/for-the-top|effort|top-2/);
  });
});

it.each([gemini, older, compatible])('$name is not taken for down over bad requests', async (provider) => {
  const { path } = await below(provider, { status: 400 });
  for (let i = 0; i < 4; i++) expect(await path()).toEqual(['fast error', 'top']);
});

const header = { headers: { 'retry-after': '120' } };
const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '120s' }];
const body = { failure: JSON.stringify({ error: { message: 'Quota exceeded', details } }) };

it.each([
  { ...gemini, where: 'header', serving: header },
  { ...compatible, where: 'header', serving: header },
  { ...gemini, where: 'body', serving: body },
  { ...older, where: 'body', serving: body },
])('$name is left alone for the wait in the $where of a 429', async (provider) => {
  const { path, clock } = await below(provider, { status: 429, ...provider.serving });
  expect(await path()).toEqual(['fast rate_limit', 'top']);
  clock.ms += 119_000;
  expect(await path()).toEqual(['top']);
  clock.ms += 2000;
  expect(await path()).toEqual(['fast rate_limit', 'top']);
});

it('limits an OpenAI-compatible tier by max_tokens, and reserves no more than that', async () => {
  const options = { config: { max_tokens: 20 }, budget: { usd: 0.0001, period: 'day' } };
  const { path, requests } = await below(compatible, {}, options);
  expect(await path({ config: { maxOutputTokens: 5000 } })).toEqual(['fast']);
  expect(requests[0].body.max_tokens).toBe(20);
  expect(requests[0].raw).not.toContain('5000');
});

it.each([413, 422])('an OpenAI-compatible tier is not taken for down over a %i', async (status) => {
  const { path } = await below(compatible, { status });
  for (let i = 0; i < 4; i++) expect(await path()).toEqual(['fast error', 'top']);
});

it("takes Groq's 400 for JSON that its model got wrong as a paid answer that failed the schema", async () => {
  const message = "Failed to generate JSON. Please adjust your prompt. See 'failed_generation' for more details.";
  const failure = JSON.stringify({ error: { message, code: 'json_validate_failed', failed_generation: '{' } });
  const { path, lastCall } = await below(compatible, { status: 400, failure });
  expect(await path({ output: { schema: Verdict } })).toEqual(['fast schema', 'top']);
  expect((await lastCall()).attempts[0].cost).toBeGreaterThan(0);
});

it("signs another model's function calls for Gemini, and leaves Gemini's own signatures alone", async () => {
  const { ask, requests } = await below({ ...gemini, model: 'googleai/gemini-flash-latest' }, { content: 'Done' });
  const turn = (metadata) => [
    { role: 'model', content: [{ toolRequest: { name: 'lookUp', input: {} }, metadata }] },
    { role: 'tool', content: [{ toolResponse: { name: 'lookUp', output: {} } }] },
  ];
  const messages = [{ role: 'user', content: [{ text: 'Hi' }] }, ...turn(), ...turn({ thoughtSignature: 'own' })];
  await ask({ messages });
  const calls = requests[0].body.contents.flatMap(({ parts }) => parts).filter(({ functionCall }) => functionCall);
  expect(calls.map(({ thoughtSignature }) => thoughtSignature)).toEqual(['skip_thought_signature_validator', 'own']);
  expect(messages[1].content[0].metadata).toBeUndefined();
});
