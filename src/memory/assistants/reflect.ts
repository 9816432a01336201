import { LRUCache } from 'lru-cache';
import * as v from 'valibot';
import { QUERY } from '../../core/domain/memory.js';
import { partitionOf, visibleScopes } from '../../core/domain/scope.js';
import { messageOf } from '../../core/errors.js';
import { redirectToArm } from '../../core/horizon.js';
import { callback, type Input, options, parseOptions, TEXT } from '../../core/input/schema.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import { dropTenant, tenantKey } from '../../core/tenant-cache.js';
import { DEADLINE_MS } from '../../core/time.js';
import { recall } from '../recall.js';
import { checkQuery } from '../recall-query.js';
import { earliestTime } from '../search/index.js';
import { checkServable, unhonoured } from '../server-recall.js';
import { asksForProfile, profileMemories } from './profile.js';
import { type Synthesis, selectSentences } from './sentences.js';
import { promptFor, synthesise, type TextModel } from './synthesis.js';

const MEMORIES = 12;
const CACHED_ANSWERS = 500;

const { request: _request, limit: _limit, ...FILTERS } = QUERY.entries;
const OPTIONS = options({
  ...FILTERS,
  /** Without one, the answer is a profile. */
  question: v.optional(TEXT, ''),
  /** Replaces the instance's model. */
  model: v.optional(callback<TextModel>()),
  /** How long the model may take; 15,000 when absent. */
  deadlineMs: v.optional(DEADLINE_MS.wrapped, 15_000),
});

export type ReflectQuery = Input<typeof OPTIONS>;

export class Reflector {
  private readonly answers = new LRUCache<string, Promise<Synthesis>>({ max: CACHED_ANSWERS });
  private readonly modelIds = new WeakMap<TextModel, number>();
  private modelsSeen = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly report: OnDegraded,
    private readonly model?: TextModel,
  ) {}

  async reflect(given: ReflectQuery): Promise<Synthesis> {
    const { report } = this;
    const { model = this.model, deadlineMs, ...asked } = parseOptions('reflect', OPTIONS, given);
    const question = asked.question.trim();
    const checked = checkQuery(this.runtime, { ...given, request: question, limit: MEMORIES });
    const { runtime, query } = redirectToArm({ runtime: this.runtime, query: checkServable(this.runtime, checked) });
    const { freeText = true } = runtime.category(query.category);
    const isProfile = query.facts === undefined && asksForProfile(question);
    if (runtime.server && model) throw unhonoured('model');
    if (runtime.server && !isProfile && query.until === undefined) {
      if (!freeText) throw unhonoured('a category with freeText: false in reflect');
      const since = earliestTime(query, runtime.category(query.category), runtime.now());
      const { request, where, limit } = query;
      const partitions = visibleScopes(query).map(partitionOf);
      try {
        return await runtime.server.reflect({ partitions, since, limit, request, where }, deadlineMs);
      } catch (error) {
        report({ part: 'server', reason: `${messageOf(error)} Sentences were selected instead.` });
      }
    }
    const memories = isProfile
      ? await profileMemories(runtime, query, report)
      : (await recall(runtime, query, report)).memories;
    const selected = (): Synthesis => selectSentences(memories, isProfile ? '' : query.request, freeText);
    if (!model || memories.length === 0) return selected();

    if (!this.modelIds.has(model)) this.modelIds.set(model, this.modelsSeen++);
    const prompt = promptFor(memories, query.request, freeText);
    // The prompt is made afresh from the store, so any process's write that affects the answer changes this key.
    const key = tenantKey(
      query.tenantId,
      digest(partitionOf(query), this.modelIds.get(model), prompt, ...memories.map(({ id }) => id)),
    );
    const answer = this.answers.get(key) ?? synthesise(model, prompt, memories, deadlineMs);
    this.answers.set(key, answer);
    try {
      return structuredClone(await answer);
    } catch (error) {
      this.answers.delete(key);
      report({ part: 'model', reason: `${messageOf(error)} Sentences were selected instead.` });
      return selected();
    }
  }

  clear(tenantId: string): void {
    dropTenant(this.answers, tenantId);
  }
}
