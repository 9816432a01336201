import { genkit, z } from 'genkit';
import {
  buildMemoryContext,
  configureHindsight,
  finalizeHindsightInteraction,
  retrieveRelevantMemories,
  runWithHindsight,
} from 'genkitx-hindsight';
import {
  defineHindsightFlow,
  hindsightIndexer,
  hindsightPlugin,
  hindsightRetriever,
  memory,
} from 'genkitx-hindsight/genkit';
import { scriptedModel } from 'genkitx-hindsight/testing';
import { onTestFinished } from 'vitest';
import { serveApi } from '../../src/interfaces/servers/api.js';
import { open } from '../databases/current.js';

// Each Genkit adds listeners to the process.
process.setMaxListeners(0);

export const category = 'credit';
const SHARED = { category, shared: true };
const context = { hindsight: SHARED };

/** One instance, which is also the default one and the plugin's, and every way in to it. */
export async function desk(settings = {}, { write = true, wrap = (store) => store } = {}) {
  const store = wrap(await open());
  const hindsight = configureHindsight({ store, deadlineMs: 30_000, categories: { credit: settings } });
  onTestFinished(() => hindsight.close());
  const ai = genkit({ plugins: [hindsightPlugin({ hindsight })] });
  let script;
  const model = ai.defineModel({ apiVersion: 'v2', name: 'scripted', supports: { tools: true } }, (...call) =>
    script(...call),
  );
  const generate = async (options, ...turns) => {
    script = scriptedModel(...turns);
    await ai.generate({ model, ...options });
    return JSON.stringify(script.requests);
  };
  let url: string | undefined;
  const post = async (path, body) => {
    if (!url) {
      const options = { hindsight, write, version: '', host: '127.0.0.1', port: 0, keys: [], rate: 1000 };
      const server = await serveApi({ ...options, tenantId: 'default' });
      onTestFinished(server.close);
      url = server.url;
    }
    const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    return (await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  };
  const http = async (name, body) => {
    const answer = await post(`v1/${name}`, body);
    if (answer.error) throw new Error(answer.error.message);
    return answer;
  };
  const mcp = async (name, given) => {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } };
    const { error, result } = await post('mcp', call);
    if (error) throw new Error(error.message);
    const { isError, content, structuredContent } = result;
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  };
  const tool = async (name, input) =>
    (await ai.registry.lookupAction(`/tool/hindsight/${name}`))(input, {
      context: { hindsight: { ...ai.currentContext()?.hindsight, ...SHARED } },
    });
  const stored = async () => {
    await hindsight.flush();
    return JSON.stringify(await store.scan({ limit: 10_000 }));
  };
  return { store, hindsight, ai, generate, http, mcp, tool, stored };
}

async function wrapped(run, given, answer) {
  return (await run({ category, ...given }, async () => answer)).context;
}

/** Each decides a case with the given answer, and returns what its model was shown of the past. */
export const RUNS = {
  runWithHindsight: (_, given, answer) => wrapped(runWithHindsight, given, answer),
  'hindsight.run': ({ hindsight }, given, answer) => wrapped(hindsight.run, given, answer),
  'the three steps': async (_, given, answer) => {
    const memories = await retrieveRelevantMemories({ category, ...given });
    const context = buildMemoryContext(memories);
    const response = JSON.stringify(answer);
    await finalizeHindsightInteraction({ category, ...given, context, memories, response, decision: answer.decision });
    return context;
  },
  'the middleware': ({ generate }, { request, history = [], ...given }, output) => {
    const messages = history.map(({ role, text }) => ({ role, content: [{ text }] }));
    const use = [memory({ ...SHARED, ...given })];
    return generate({ messages, prompt: request, use, output: { format: 'json' } }, { output });
  },
  defineHindsightFlow: async ({ ai }, { request, ...given }, answer) => {
    let shown;
    const config = { name: crypto.randomUUID(), inputSchema: z.string(), ...SHARED, ...given };
    await defineHindsightFlow(ai, config, (_, { context }) => {
      shown = context;
      return answer;
    })(request);
    return shown;
  },
  HTTP: async ({ http }, given, answer) => {
    const { briefingId, context } = await http('briefing', { category, ...given });
    await http('decision', { briefingId, response: JSON.stringify(answer), decision: answer.decision });
    return context;
  },
};

function quoting(shown) {
  throw new Error(`The model refused: ${JSON.stringify(shown)}`);
}

/** Each fails with an error that quotes what its model was shown. */
export const FAILURES = {
  runWithHindsight: (_, given) => runWithHindsight({ category, ...given }, quoting),
  'hindsight.run': ({ hindsight }, given) => hindsight.run({ category, ...given }, quoting),
  'the middleware': ({ generate }, { request }) => generate({ prompt: request, use: [memory(SHARED)] }, quoting),
  defineHindsightFlow: ({ ai }, { request }) =>
    defineHindsightFlow(ai, { name: 'failing', ...SHARED }, (_, { context }) => quoting(context))(request),
};

/** Each lets a model look up the past for itself, and returns all that it gets. */
export const LOOK_UPS = {
  'the recall tool': ({ generate }, { request }) =>
    generate(
      { prompt: 'Look', tools: ['hindsight/recall'], context },
      { tools: [{ name: 'recall', input: { query: request } }] },
      'Done',
    ),
  'the retriever': ({ ai }, { request }) =>
    ai.retrieve({ retriever: hindsightRetriever, query: request, options: SHARED }),
  'MCP recall': ({ mcp }, { request }) => mcp('recall', { category, request }),
};

export const ASSESSMENTS = {
  'the assess tool': ({ tool }, facts) => tool('assess', { facts }),
  'MCP assess': ({ mcp }, facts) => mcp('assess', { category, facts }),
};

/** Each stores a note. */
export const NOTES = {
  retain: ({ hindsight }, text) => hindsight.retain({ category, text }),
  retainMany: ({ hindsight }, text) => hindsight.retainMany([{ category, text }]),
  'the remember tool': ({ tool }, text) => tool('remember', { text }),
  'the indexer': ({ ai }, text) =>
    ai.index({ indexer: hindsightIndexer, documents: [{ content: [{ text }] }], options: SHARED }),
  'HTTP retain': ({ http }, text) => http('retain', { category, text }),
  'MCP retain': ({ mcp }, text) => mcp('retain', { category, text }),
};
