import {
  type Document,
  type DocumentData,
  type Genkit,
  type IndexerReference,
  indexerRef,
  type RetrieverReference,
  retrieverRef,
  z,
} from 'genkit';
import type { Note, RecalledMemory, Scope } from '../../core/domain/memory.js';
import { HindsightError } from '../../core/errors.js';
import { parseOptions } from '../../core/input/schema.js';
import type { Category } from '../../core/runtime.js';
import { isWithheld, memoryForModel } from '../../decide/model-view.js';
import { precedentLine } from '../../evidence/precedents/line.js';
import { runtimeBehind } from '../../instance/instance.js';
import { FACTS } from '../operations/schemas.js';
import { contextOf, isReadOnly, SCOPE_KEYS, ScopeSchema, scopeOf } from './caller.js';
import { type HindsightPluginOptions, instanceOf, onlyKeysOf } from './options.js';

const NAME = 'hindsight/memories';
const DOCUMENT_TOKENS = 1000;
const NOTE_FIELDS = [
  'id',
  'kind',
  'facts',
  'trust',
  'decision',
  'subjectId',
  'caseId',
  'threadId',
  'at',
  'outcome',
  'pinned',
];

const id = z.string().optional();
const QuerySchema = ScopeSchema.extend({
  k: z.number().int().optional().describe('How many memories to recall.'),
  facts: FACTS.optional().describe('Ranks by likeness.'),
  where: z.object({ kind: id, subjectId: id, threadId: id, outcome: id, facts: FACTS.optional() }).optional(),
  since: z.string().optional(),
  asOf: z.string().optional(),
});

const QUERY_KEYS = onlyKeysOf(QuerySchema);

/** Genkit knows a reference by its `info`. */
const info = { label: 'Hindsight memories' };

export const hindsightRetriever: RetrieverReference<typeof QuerySchema> = retrieverRef({
  name: NAME,
  configSchema: QuerySchema,
  info,
});
export const hindsightIndexer: IndexerReference<typeof ScopeSchema> = indexerRef({
  name: NAME,
  configSchema: ScopeSchema,
  info,
});

/** The text is the context's own line: it says how the case ended, and cannot act as a marker in a prompt. */
function documentOf(memory: RecalledMemory, category: Category): DocumentData {
  const text = precedentLine(memory, DOCUMENT_TOKENS, { freeText: category.freeText });
  return { content: [{ text }], metadata: { ...memoryForModel(memory, category) } };
}

function noteOf({ text, metadata = {} }: Document, i: number, scope: Scope): Note {
  const refuse = (why: string): Error => new HindsightError('invalid_argument', `documents[${i}] ${why}`);
  if (text.trim() === '') throw refuse('has no text. Only text can be remembered.');
  const { tenantId, userId, category, ...rest } = metadata;
  const meant: Record<string, unknown> = { ...scope, tenantId: scope.tenantId ?? 'default' };
  for (const [name, value] of Object.entries({ tenantId, userId, category })) {
    if (value !== undefined && value !== meant[name]) throw refuse(`names another ${name}. Index it in its own scope.`);
  }
  const fields = Object.entries(rest).filter(([name]) => NOTE_FIELDS.includes(name));
  const others = Object.entries(rest).filter(([name]) => !NOTE_FIELDS.includes(name));
  return {
    ...Object.fromEntries(fields),
    ...(others.length > 0 && { metadata: Object.fromEntries(others) }),
    ...scope,
    text,
  };
}

export function defineRetrieverAndIndexer(ai: Genkit, options: HindsightPluginOptions): void {
  ai.defineRetriever({ name: NAME, configSchema: QuerySchema }, async (query, given) => {
    const { k: limit, facts, where, since, asOf } = parseOptions('The retriever', QUERY_KEYS, given);
    const scope = scopeOf(contextOf(ai), given, options);
    const hindsight = instanceOf(options);
    const runtime = runtimeBehind(hindsight);
    const found = await hindsight.recall({ ...scope, request: query.text, limit, facts, where, since, asOf });
    if (isWithheld(runtime, { ...scope, subjectId: where?.subjectId })) return { documents: [] };
    return { documents: found.map((memory) => documentOf(memory, runtime.category(scope.category))) };
  });

  ai.defineIndexer({ name: NAME, configSchema: ScopeSchema }, async (documents, given) => {
    parseOptions('The indexer', SCOPE_KEYS, given);
    const context = contextOf(ai);
    const scope = scopeOf(context, given, options);
    const notes = documents.map((document, i) => noteOf(document, i, scope));
    if (!isReadOnly(context, options)) await instanceOf(options).retainMany(notes);
  });
}
