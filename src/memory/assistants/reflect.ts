import { LRUCache } from 'lru-cache';
import type { RecallQuery } from '../../core/domain/memory.js';
import { partitionOf, visibleScopes } from '../../core/domain/scope.js';
import { messageOf } from '../../core/errors.js';
import { inArm } from '../../core/horizon.js';
import { checkFunction, checkKeys, checkText, optional } from '../../core/input/arguments.js';
import type { OnDegraded } from '../../core/ports/store.js';
import { digest } from '../../core/records/digest.js';
import type { Runtime } from '../../core/runtime.js';
import { dropTenant, tenantKey } from '../../core/tenant-cache.js';
import { checkDeadline } from '../../core/time.js';
import { factsWhere } from '../fact-filter.js';
import { recall } from '../recall.js';
import { checkQuery } from '../recall-query.js';
import { earliestTime } from '../search/index.js';
import { checkServable, unhonoured } from '../served.js';
import { asksForProfile, profileMemories } from './profile.js';
import { type Synthesis, selectSentences } from './sentences.js';
import { promptFor, synthesise, type TextModel } from './synthesis.js';

const MEMORIES = 12;
const CACHED_ANSWERS = 500;
const MODEL_DEADLINE_MS = 15_000;
const FIELDS = ['tenantId', 'category', 'userId', 'question', 'facts', 'where', 'since', 'asOf', 'model', 'deadlineMs'];

export interface ReflectQuery extends Omit<RecallQuery, 'request' | 'limit'> {
  /** Without one, the answer is a profile. */
  question?: string;
  /** Takes the place of the instance's. */
  model?: TextModel;
  /** How long the model may take; 15,000 when absent. */
  deadlineMs?: number;
}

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
    checkKeys('reflect', given, FIELDS);
    optional('model', given.model, checkFunction);
    const model = given.model ?? this.model;
    const deadlineMs = checkDeadline(given.deadlineMs ?? MODEL_DEADLINE_MS);
    const question = optional('question', given.question, checkText)?.trim() ?? '';
    const checked = checkQuery(this.runtime, { ...given, request: question, limit: MEMORIES });
    const { runtime, query } = inArm({ runtime: this.runtime, query: checkServable(this.runtime, checked) });
    const { freeText = true, allows } = runtime.category(query.category);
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
    const found = isProfile
      ? await profileMemories(runtime, query, report)
      : (await recall(runtime, query, report)).memories;
    const memories = found.map((memory) => ({ ...memory, facts: factsWhere(memory.facts ?? {}, allows) }));
    const selected = (): Synthesis => selectSentences(memories, isProfile ? '' : query.request, freeText);
    if (!model || memories.length === 0) return selected();

    if (!this.modelIds.has(model)) this.modelIds.set(model, this.modelsSeen++);
    const prompt = promptFor(memories, query.request, freeText);
    // The prompt is made afresh from the store, so any process's write that bears on the answer changes this key.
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
